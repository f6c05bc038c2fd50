"""The folder that a bundle holds for each benchmark and rank: a manifest, some rounds and their launch list."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec
from msgspec import Struct

from tracepipe.bundling.excerpts import Excerpt, ShownRound, encode_excerpts
from tracepipe.bundling.rows import choose_rows, launchers_by_round
from tracepipe.catalogue.series import Series
from tracepipe.logs.json_lines import Launch
from tracepipe.logs.listing import WILDCARD
from tracepipe.manifest import LAUNCH_LOG_NAME, MANIFEST_NAME, Manifest, Selection
from tracepipe.model import Benchmark, Finding
from tracepipe.observing.round_sets import RoundSet
from tracepipe.options import Options
from tracepipe.pairing.lists import PairedLog
from tracepipe.pipeline.assembly import Provenance
from tracepipe.pipeline.batch import Batch, Job, Observed, read_in_batches
from tracepipe.pipeline.workers import Workers
from tracepipe.verdicts.file_facts import Subject

_TASKS_PER_WORKER = 4


class Evidence(Struct, eq=False):
    """What a bundle holds of one benchmark on one rank, in the folder named `folder`.

    `rounds` are the numbers of the rounds to include. `carried` holds the findings that no round can show, which are
    copied into the manifest.
    """

    benchmark: Benchmark
    provenance: Provenance
    folder: str
    rounds: set[int]
    carried: list[Finding]

    @property
    def series(self) -> Series:
        return self.provenance.job[0]


class EvidenceFile(NamedTuple):
    """A trace can be large, so its content stays in the pieces in which it was encoded."""

    folder: str
    name: str
    pieces: list[bytes]


def start_gathering(all_evidence: Sequence[Evidence], options: Options, workers: Workers) -> Iterator[EvidenceFile]:
    """Starts the workers on the evidence, and returns the files, which come as they are needed."""
    if workers.count == 1:
        return _evidence_files(all_evidence, options)
    by_series = defaultdict(list)
    for each in all_evidence:
        by_series[id(each.series)].append(each)
    groups = list(by_series.values())
    size = math.ceil(len(groups) / (_TASKS_PER_WORKER * workers.count))
    shares = (
        [each for group in groups[first : first + size] for each in group] for first in range(0, len(groups), size)
    )
    tasks = deque(workers.submit(_gathered, share, options) for share in shares)
    return (file for _ in range(len(tasks)) for file in tasks.popleft()())


def _gathered(evidence: Sequence[Evidence], options: Options) -> list[EvidenceFile]:
    return list(_evidence_files(evidence, options))


def _evidence_files(all_evidence: Sequence[Evidence], options: Options) -> Iterator[EvidenceFile]:
    """Reads the inputs again, each of them once. Rounds that could not be read whole are left out."""
    jobs: dict[str, dict[int, Job]] = defaultdict(dict)
    wanted = {}
    for each in all_evidence:
        (series, _), verdict = each.provenance.job, each.provenance.verdict
        jobs[series.format][id(series)] = each.provenance.job
        wanted[id(series), verdict.stem, each.benchmark.rank, verdict.label] = each
    for of_format in jobs.values():
        for observed in map(Batch.observe, read_in_batches(of_format.values(), options)):
            found = []
            for round_set, subject, _ in observed.subjects:
                if evidence := wanted.get((id(round_set.series), round_set.stem, round_set.rank, round_set.label)):
                    shown = _shown_rounds(evidence, round_set)
                    found.append((evidence, round_set, shown))
                    yield from _manifest_and_log(evidence, subject, shown, options)
            yield from _traces(observed, found)


def _shown_rounds(evidence: Evidence, round_set: RoundSet) -> dict[int, int]:
    """The number of each round to include, by its index among the benchmark's rounds."""
    return {
        index: number
        for index, number in enumerate(round_set.numbers)
        if number in evidence.rounds and not round_set.origins[index].trace.has_serious_damage
    }


def _manifest_and_log(
    evidence: Evidence, subject: Subject, shown: dict[int, int], options: Options
) -> Iterator[EvidenceFile]:
    log, benchmark, heads = subject.log, evidence.benchmark, evidence.provenance.verdict.heads
    lists = {number: log.lists[index] for index, number in shown.items() if log and index in log.lists}
    if log and lists:
        yield EvidenceFile(
            evidence.folder, LAUNCH_LOG_NAME, [msgspec.json.Encoder().encode_lines(_launches(log, shown))]
        )
    selection = Selection(
        ignore=tuple(dict.fromkeys([*options.ignore, *subject.file_facts.bundled_ignore])),
        carried=tuple(evidence.carried),
        heads={number: head for number, head in heads.items() if number in evidence.rounds},
        is_expected=bool(log and log.is_expected),
        unsure_rounds=tuple(number for number, each in lists.items() if not each.is_sure),
        unbounded_rounds=tuple(number for number, each in lists.items() if not each.is_bounded),
    )
    manifest = Manifest(
        tracepipe_manifest=1,
        name=benchmark.name,
        rank=benchmark.rank,
        params=benchmark.params,
        environment=benchmark.environment,
        selection=selection,
    )
    yield EvidenceFile(evidence.folder, MANIFEST_NAME, [msgspec.json.encode(manifest)])


def _traces(observed: Observed, found: list[tuple[Evidence, RoundSet, dict[int, int]]]) -> Iterator[EvidenceFile]:
    """The traces for all the benchmarks of one batch."""
    files = [(round_set, list(_by_file(round_set, shown))) for _, round_set, shown in found]
    rounds = [[round_set.rounds[index] for index in indexes] for round_set, own in files for indexes in own]
    chosen, launchers = choose_rows(observed, rounds), launchers_by_round(observed)
    time_spans = iter(chosen.time_spans())
    owners, excerpts = [], []
    for (evidence, _, _), (round_set, own) in zip(found, files, strict=True):
        sites = sorted({site for round_ in round_set.rounds for site in launchers.get(round_, ())})
        kinds = {(0, ""): 0}
        for indexes in own:
            pieces, time_span = round_set.origins[indexes[0]].content.pieces, next(time_spans)
            shown_rounds = []
            for index in indexes:
                kind = observed.rounds.operators[round_set.rounds[index]], round_set.phases[index]
                start, end = _marked_range(round_set, index) or time_span
                shown_rounds.append(
                    ShownRound(round_set.numbers[index], start, end, kinds.setdefault(kind, len(kinds)))
                )
            owners.append(evidence)
            excerpts.append(Excerpt(shown_rounds, pieces is not None and pieces.on_device, sites))
    contents = encode_excerpts(observed.rounds.table, chosen, excerpts)
    for evidence, excerpt, content in zip(owners, excerpts, contents, strict=True):
        yield EvidenceFile(evidence.folder, f"round_{excerpt.rounds[0].number:03}.json", content)


def _by_file(round_set: RoundSet, shown: dict[int, int]) -> Iterator[list[int]]:
    """Marked rounds stay together as in their file. A round that was cut at a flush has no range, and gets a file."""
    for read, indexes in groupby(shown, key=round_set.origins.__getitem__):
        if read.content.pieces and read.content.pieces.at_flushes:
            yield from ([index] for index in indexes)
        else:
            yield list(indexes)


def _marked_range(round_set: RoundSet, index: int) -> tuple[int, int] | None:
    """The start and end of the range that marks a round in its file, if one does."""
    content = round_set.origins[index].content
    if content.pieces is None or content.pieces.at_flushes:
        return None
    piece = content.pieces.rounds[round_set.rounds[index] - content.rounds.start]
    return piece.start, piece.end


def _launches(log: PairedLog, shown: dict[int, int]) -> Iterator[Launch]:
    for index, number in shown.items():
        if listed := log.lists.get(index):
            yield from (
                Launch(key, number, grid=grid or None) for key, grid in zip(listed.keys, listed.grids, strict=True)
            )
            yield from [Launch(WILDCARD, number)] * log.is_partial
