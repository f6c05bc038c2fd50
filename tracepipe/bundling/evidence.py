"""The folder that a bundle holds for one benchmark and rank: a manifest, some rounds and their launch list."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from tracepipe.bundling.excerpts import Excerpt, ShownRound, write_excerpt
from tracepipe.catalogue.members import Member
from tracepipe.logs.json_lines import Launch
from tracepipe.logs.listing import WILDCARD
from tracepipe.manifest import LAUNCH_LOG_NAME, MANIFEST_NAME, Manifest, Selection
from tracepipe.model import Benchmark, Finding
from tracepipe.options import Options
from tracepipe.pairing.lists import PairedLog
from tracepipe.pipeline.assembly import Provenance
from tracepipe.pipeline.batch import Batch, Observed
from tracepipe.traces.arrays import Ints
from tracepipe.traces.rounds import FileRounds
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Rows


class Exhibit(Struct):
    """One benchmark and rank, the numbers of the rounds to show, and the findings that no round can show."""

    benchmark: Benchmark
    provenance: Provenance
    folder: Path
    rounds: set[int]
    carried: list[Finding]


def write_exhibit(exhibit: Exhibit, options: Options) -> None:
    """Reads the benchmark again, and writes those of the rounds that could be read whole."""
    batch = Batch(options)
    batch.read(exhibit.provenance.job)
    observed = batch.observe()
    member, subject, _ = next(each for each in observed.subjects if each[0].rank == exhibit.benchmark.rank)
    shown = {
        index: number
        for index, number in enumerate(member.numbers)
        if number in exhibit.rounds and not member.origins[index].trace.spoiled
    }
    exhibit.folder.mkdir()
    _write_traces(exhibit.folder, observed, member, shown)
    log = subject.log
    lists = {number: log.lists[index] for index, number in shown.items() if log and index in log.lists}
    if log and lists:
        lines = msgspec.json.Encoder().encode_lines(_launches(log, shown))
        (exhibit.folder / LAUNCH_LOG_NAME).write_bytes(lines)
    selection = Selection(
        ignore=options.ignore,
        carried=tuple(exhibit.carried),
        heads={number: head for number, head in exhibit.provenance.verdict.heads.items() if number in exhibit.rounds},
        is_expected=bool(log and log.is_expected),
        unsure_rounds=tuple(number for number, each in lists.items() if not each.is_sure),
        unbounded_rounds=tuple(number for number, each in lists.items() if not each.is_bounded),
    )
    _write_manifest(exhibit.folder, exhibit.benchmark, selection)


def _write_manifest(folder: Path, benchmark: Benchmark, selection: Selection) -> None:
    manifest = Manifest(
        tracepipe_manifest=1,
        name=benchmark.name,
        rank=benchmark.rank,
        params=benchmark.params,
        environment=benchmark.environment,
        selection=selection,
    )
    (folder / MANIFEST_NAME).write_bytes(msgspec.json.encode(manifest))


def _write_traces(folder: Path, observed: Observed, member: Member, shown: dict[int, int]) -> None:
    rounds, table = observed.rounds, observed.rounds.table
    rows = table.rows
    is_needed = (rows.origin != Origin.CALL) | np.isin(rows.launch, rows.launch[rows.role >= Role.KERNEL])
    is_needed |= (rows.role == Role.BEGIN_CAPTURE) | (rows.role == Role.END_CAPTURE)
    needed = np.flatnonzero(is_needed)
    needed = needed[np.argsort(rounds.round[needed], kind="stable")]
    edges = np.searchsorted(rounds.round[needed], np.arange(len(rounds.bounds)))
    own = needed[edges[member.rounds.start] : edges[member.rounds.stop]]
    launchers = sorted(set(table.operators.site_of(rows.operator[own]).tolist()) - {NO_OPERATOR})
    kinds = {0: 0}
    for read, indexes in groupby(shown, key=member.origins.__getitem__):
        own_rounds = {member.rounds[index]: shown[index] for index in indexes}
        parts = [np.append(needed[edges[each] : edges[each + 1]], _syncs_of(observed, each)) for each in own_rounds]
        chosen = np.unique(np.concatenate(parts))
        taken, marked = rows.take(chosen), read.content.marked
        ranges = [
            ShownRound(
                number, *_range_of(read.content, each, taken), kinds.setdefault(rounds.operators[each], len(kinds))
            )
            for each, number in own_rounds.items()
        ]
        places = np.searchsorted(list(own_rounds), rounds.round[chosen])
        with (folder / f"round_{ranges[0].number:03}.json").open("wb") as file:
            write_excerpt(file, table, Excerpt(taken, places, ranges, bool(marked and marked.on_device), launchers))


def _range_of(content: FileRounds, round_: int, rows: Rows) -> tuple[int, int]:
    """A marked round keeps its range, and a file that is one round gets a range over all its rows."""
    if content.marked:
        return content.marked.ranges[round_ - content.rounds.start]
    timed = rows.take(~rows.untimed)
    return (int(timed.start.min()), int((timed.start + timed.duration).max())) if len(timed.start) else (0, 0)


def _syncs_of(observed: Observed, round_: int) -> Ints:
    """The synchronise calls that the clock measured this round by. One that also awaited later rounds would mislead."""
    of_row, syncs, overruns = observed.rounds.round, observed.syncs, observed.overruns
    return np.append(syncs.call[of_row[syncs.last_event] == round_], overruns.sync[of_row[overruns.event] == round_])


def _launches(log: PairedLog, shown: dict[int, int]) -> Iterator[Launch]:
    for index, number in shown.items():
        if listed := log.lists.get(index):
            yield from (
                Launch(key, number, grid=grid or None) for key, grid in zip(listed.keys, listed.grids, strict=True)
            )
            yield from [Launch(WILDCARD, number)] * log.is_partial
