"""The table cut into rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tracepipe.traces.categories import Role
from tracepipe.traces.markers import OUTSIDE, mark_rounds
from tracepipe.traces.table import Ints, Mask, Origin, Rows, Site, Table
from tracepipe.traces.trace import Trace

ORIGIN_BITS = 3
_ENCLOSED_LAUNCHES = 3


class FileRounds(Struct, gc=False):
    """One file's part: its rounds, their markers' numbers if they are marked, and its totals."""

    rounds: range
    numbers: list[int | None] | None
    idle_ranges: int
    has_calls: bool
    events: int
    device_ns: int
    outside_events: int
    outside_ns: int


class Rounds(Struct):
    """The rounds of many files.

    `events` holds the device events by round, in launch order, spill-over first: round `r` has the rows from
    `bounds[r]` to `bounds[r + 1]`. A round's signature packs the site and origin of its events and gaps, so rounds
    that did the same have equal bytes.
    """

    sites: list[Site]
    files: list[FileRounds]
    events: Rows
    round: Ints
    stalled: Mask
    bounds: list[int]
    signatures: list[bytes]


class Assignment(NamedTuple):
    """`round` gives each row of the table the round that it was launched in, or OUTSIDE."""

    table: Table
    round: Ints
    files: list[FileRounds]


def assign_rounds(table: Table, traces: Sequence[Trace]) -> Assignment:
    rows = table.rows
    within = np.zeros(len(rows.trace), np.int64)
    numbers: list[list[int | None] | None] = [None] * len(traces)
    idle = [0] * len(traces)
    has_calls = table.has_calls.tolist()
    edges = np.searchsorted(rows.trace, np.arange(len(traces) + 1)).tolist()
    for index, trace in enumerate(traces):
        if trace.markers:
            span = slice(edges[index], edges[index + 1])
            if marked := mark_rounds(trace, rows.take(span), has_calls[index]):
                numbers[index], within[span], idle[index] = marked
    firsts = np.cumsum([0] + [len(marked) if marked else 1 for marked in numbers])

    def totals(selected: Mask) -> tuple[list[int], list[int]]:
        owner = rows.trace[selected]
        counts = np.bincount(owner, minlength=len(traces))
        return counts.tolist(), sums(owner, rows.duration[selected], len(traces)).tolist()

    is_event = rows.role >= Role.KERNEL
    spans = map(range, firsts[:-1].tolist(), firsts[1:].tolist())
    files = list(
        map(FileRounds, spans, numbers, idle, has_calls, *totals(is_event), *totals(is_event & (within == OUTSIDE)))
    )
    return Assignment(table, np.where(within == OUTSIDE, OUTSIDE, within + firsts[rows.trace]), files)


def cut_rounds(table: Table, round_: Ints, files: list[FileRounds]) -> Rounds:
    rows = table.rows
    order = np.flatnonzero((round_ != OUTSIDE) & (rows.origin != Origin.CALL))
    order = order[np.argsort(round_[order] * 2 + (rows.origin[order] != Origin.SPILLOVER), kind="stable")]
    edges = np.arange((files[-1].rounds.stop if files else 0) + 1)

    codes = (rows.site[order] << ORIGIN_BITS | rows.origin[order]).astype(np.int32).tobytes()
    offsets = (np.searchsorted(round_[order], edges) * 4).tolist()
    signatures = list(map(codes.__getitem__, map(slice, offsets, offsets[1:])))

    order = order[rows.role[order] >= Role.KERNEL]
    events, round_ = rows.take(order), round_[order]
    bounds = np.searchsorted(round_, edges).tolist()
    return Rounds(table.sites, files, events, round_, _stalled(events, table.sites), bounds, signatures)


def sums(group: Ints, values: Ints, groups: int) -> Ints:
    """Exact sums by group."""
    totals = np.zeros(groups, np.int64)
    np.add.at(totals, group, values)
    return totals


def _stalled(events: Rows, sites: list[Site]) -> Mask:
    """Kernels that enclose the next launches on their stream, which cannot have run until they ended."""
    stream = np.array([site.stream for site in sites], np.int64)[events.site]
    lane = events.trace * (len(sites) + 1) + stream
    order = np.flatnonzero((stream >= 0) & ~events.untimed)
    order = order[np.argsort(lane[order], kind="stable")]
    lane, start = lane[order], events.start[order]
    end = start + events.duration[order]
    suspects = np.flatnonzero(end[_ENCLOSED_LAUNCHES:] < end[:-_ENCLOSED_LAUNCHES])
    for step in range(1, _ENCLOSED_LAUNCHES + 1):
        later = suspects + step
        suspects = suspects[
            (lane[later] == lane[suspects]) & (start[later] >= start[suspects]) & (end[later] < end[suspects])
        ]
    stalled = np.zeros(len(stream), bool)
    stalled[order[suspects]] = events.role[order[suspects]] == Role.KERNEL
    return stalled
