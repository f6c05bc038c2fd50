"""The folder that a bundle holds for one benchmark and rank: a manifest, some rounds and their launch list."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from tracepipe.bundling.excerpts import Excerpt, ShownRound, write_excerpt
from tracepipe.logs.json_lines import Launch
from tracepipe.logs.listing import WILDCARD
from tracepipe.manifest import LAUNCH_LOG_NAME, MANIFEST_NAME, Manifest, Selection
from tracepipe.model import Benchmark, Finding
from tracepipe.observing.members import Member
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
    batch = Batch(options, exhibit.provenance.job[0].format)
    batch.read(exhibit.provenance.job)
    observed = batch.observe()
    wanted = exhibit.provenance.verdict.stem, exhibit.benchmark.rank, exhibit.provenance.verdict.label
    member, subject, _ = next(
        each for each in observed.subjects if (each[0].stem, each[0].rank, each[0].label) == wanted
    )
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
        ignore=tuple(dict.fromkeys([*options.ignore, *subject.profile.bundled_ignore])),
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
    by_round = {each: needed[edges[each] : edges[each + 1]] for each in member.rounds}
    operators = table.operators.site_of(rows.operator[np.concatenate([needed[:0], *by_round.values()])])
    launchers, kinds = sorted(set(operators.tolist()) - {NO_OPERATOR}), {(0, ""): 0}
    for indexes in _by_file(member, shown):
        content, own = member.origins[indexes[0]].content, [member.rounds[index] for index in indexes]
        chosen = np.concatenate([np.append(by_round[each], _syncs_of(observed, each)) for each in own])
        # A call that was cut out of a graph needs the launch of that graph.
        chosen = np.union1d(chosen, np.searchsorted(rows.launch, rows.launch[chosen]))
        chosen = chosen[(rows.role[chosen] < Role.KERNEL) | np.isin(rounds.round[chosen], own)]
        taken = rows.take(chosen)
        ranges = [
            ShownRound(
                shown[at],
                *_range_of(content, each, taken),
                kinds.setdefault((rounds.operators[each], member.phases[at]), len(kinds)),
            )
            for at, each in zip(indexes, own, strict=True)
        ]
        places = np.minimum(np.searchsorted(own, rounds.round[chosen]), len(own) - 1)
        on_device = content.pieces is not None and content.pieces.on_device
        with (folder / f"round_{ranges[0].number:03}.json").open("wb") as file:
            write_excerpt(file, table, Excerpt(taken, places, ranges, on_device, launchers))


def _by_file(member: Member, shown: dict[int, int]) -> Iterator[list[int]]:
    """Marked rounds stay together as in their file. Calls that were cut at a flush have no range, and go alone."""
    for read, indexes in groupby(shown, key=member.origins.__getitem__):
        if read.content.pieces and read.content.pieces.at_flushes:
            yield from ([index] for index in indexes)
        else:
            yield list(indexes)


def _range_of(content: FileRounds, round_: int, rows: Rows) -> tuple[int, int]:
    """A marked round keeps its range, and any other gets a range over all its rows."""
    if content.pieces and not content.pieces.at_flushes:
        piece = content.pieces.rounds[round_ - content.rounds.start]
        return piece.start, piece.end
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
