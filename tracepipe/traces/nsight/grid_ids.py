"""Finds the launches that left no record at all. A context numbers its kernels, so they leave holes in the ids.

Each becomes a launch call without a device record, so that it is judged like any other lost launch.
"""

import re
from typing import NamedTuple

import numpy as np

from tracepipe.names import HOST_COPIES
from tracepipe.traces.arrays import Ints, Mask, nanoseconds
from tracepipe.traces.nsight.database import NULL
from tracepipe.traces.nsight.rows import RawRows, Sites, joined
from tracepipe.traces.table import COUNTED_LAUNCH, Role, Site
from tracepipe.traces.trace import Marker

_USES_IDS = re.compile(r"Graph|Capture|Profiler|(?:Memcpy|Memset).*(?:2D|3D|Batch)")
"""A graph, a pause of the profiler, or a copy of many parts can use up any number of ids."""
_LARGEST_HOLE = 100_000


class _Hole(NamedTuple):
    """`size` launches are unaccounted for between two recorded ones, which were called at `before` and `after`."""

    size: int
    before: int
    after: int
    correlation_before: int
    correlation_after: int


def with_lost_launches(rows: RawRows, sites: Sites, markers: list[Marker], process: int) -> tuple[RawRows, int]:
    """Returns the rows of one process, with a launch call added for each lost launch.

    The second value is the number of lost launches that lie between rounds and could not be placed in one.
    """
    holes = _holes(rows, sites)
    if not holes:
        return rows, 0
    rounds = _Rounds(markers, rows.start[_having(rows, sites, Role.KERNEL_LAUNCH)], holes)
    placed = [each for hole in holes for each in rounds.place(hole)]
    counts, times, predecessors = np.array(sorted(placed, key=lambda each: each[2]), np.int64).reshape(-1, 3).T
    unplaced = sum(hole.size for hole in holes) - int(counts.sum())
    # Later ids move up to make room, as the launches are put in order by their ids.
    times, predecessors = np.repeat(times, counts), np.repeat(predecessors, counts)
    rows.correlation += np.searchsorted(predecessors, rows.correlation)
    site = sites.number(Site(Role.KERNEL_LAUNCH, COUNTED_LAUNCH, Role.KERNEL_LAUNCH, process=process))
    ids = predecessors + np.arange(1, len(times) + 1)
    return joined(
        [rows, RawRows(np.full(len(ids), site, np.int32), times, times, ids, np.full(len(ids), NULL))]
    ), unplaced


def _holes(rows: RawRows, sites: Sites) -> list[_Hole]:
    kernels = np.flatnonzero(rows.grid_id > 0)
    context = np.array(sites.contexts, np.int64)[rows.site[kernels]]
    order = np.lexsort((rows.grid_id[kernels], context))
    kernels, context = kernels[order], context[order]
    sizes = np.diff(rows.grid_id[kernels]) - 1
    at = np.flatnonzero((sizes > 0) & (np.diff(context) == 0))
    if not len(at):
        return []
    is_call = np.array([site.role < Role.KERNEL for site in sites.all], bool)[rows.site]
    (before, _), (after, after_end) = (_call_of(rows, is_call, kernels[each]) for each in (at, at + 1))

    def calls_between(selected: Mask) -> Ints:
        begun = np.searchsorted(np.sort(rows.start[selected]), after_end, side="right")
        return begun - np.searchsorted(np.sort(rows.end[selected]), before)

    uses_ids = np.array([site.role < Role.KERNEL and bool(_USES_IDS.search(site.name)) for site in sites.all], bool)
    is_unanswered = _having(rows, sites, Role.KERNEL_LAUNCH) & ~np.isin(rows.correlation, rows.correlation[~is_call])
    # A copy to or from the host uses no grid id. The driver may run any other copy or fill as a kernel, which uses one.
    with_the_host = rows.correlation[np.array([site.name.startswith(HOST_COPIES) for site in sites.all])[rows.site]]
    may_use_one = _having(rows, sites, Role.COPY_LAUNCH) | _having(rows, sites, Role.FILL_LAUNCH)
    may_use_one &= ~np.isin(rows.correlation, with_the_host)
    left = np.minimum(sizes[at] - calls_between(is_unanswered | may_use_one), _LARGEST_HOLE)
    is_loss = (left > 0) & (calls_between(uses_ids[rows.site]) == 0)
    columns = left, before, after, rows.correlation[kernels[at]], rows.correlation[kernels[at + 1]]
    return list(map(_Hole, *(column[is_loss].tolist() for column in columns)))


def _having(rows: RawRows, sites: Sites, role: Role) -> Mask:
    return np.array([site.role is role for site in sites.all], bool)[rows.site]


def _call_of(rows: RawRows, is_call: Mask, kernels: Ints) -> tuple[Ints, Ints]:
    """The start and end of each kernel's call, or of the kernel itself if that was not recorded."""
    calls = np.flatnonzero(is_call)
    calls = np.append(calls[np.argsort(rows.correlation[calls])], 0)
    nearest = calls[np.searchsorted(rows.correlation[calls[:-1]], rows.correlation[kernels])]
    row = np.where(rows.correlation[nearest] == rows.correlation[kernels], nearest, kernels)
    return rows.start[row], rows.end[row]


class _Rounds:
    """The marked ranges, and how many launches each is short of the range with the most."""

    def __init__(self, markers: list[Marker], launch_times: Ints, holes: list[_Hole]) -> None:
        ordered = sorted(markers)
        self._starts = nanoseconds(np.array([each.ts for each in ordered]))
        self._ends = self._starts + nanoseconds(np.array([each.dur for each in ordered]))
        times = np.sort(launch_times)
        counts = np.searchsorted(times, self._ends, side="right") - np.searchsorted(times, self._starts)
        for hole in holes:
            if (index := self._containing(hole.before)) is not None and index == self._containing(hole.after):
                counts[index] += hole.size
        self._shortfalls = counts.max(initial=0) - counts

    def place(self, hole: _Hole) -> list[tuple[int, int, int]]:
        """Returns where a hole's launches go, as tuples of a count, a time, and the correlation id that they follow.

        A hole between two rounds is at the end of one or the start of the other, so it goes to the round that is short.
        """
        first, second = self._containing(hole.before), self._containing(hole.after)
        is_outside = first is None and not ((hole.before < self._starts) & (self._starts <= hole.after)).any()
        if first == second and (first is not None or is_outside):
            return [(hole.size, hole.before, hole.correlation_before)]
        placed, left = [], hole.size
        begun = np.searchsorted(self._starts, [hole.before, hole.after], side="right").tolist()
        for index in range(begun[0] if first is None else first, begun[1]):
            if (count := min(left, int(self._shortfalls[index]))) > 0:
                time = max(hole.before, int(self._starts[index]))
                placed.append((count, time, hole.correlation_after - 1 if index == second else hole.correlation_before))
                self._shortfalls[index] -= count
                left -= count
        return placed

    def _containing(self, time: int) -> int | None:
        index = int(np.searchsorted(self._starts, time, side="right")) - 1
        return index if index >= 0 and time <= self._ends[index] else None
