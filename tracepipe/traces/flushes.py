"""Finds the L2 flushes that harnesses launch before each timed call, and the sleeps and barriers beside them."""

import re
from collections import Counter

import numpy as np

from tracepipe.names import is_fill
from tracepipe.traces.arrays import Mask
from tracepipe.traces.table import Role, Rows, Site, Table

FEWEST_CALLS = 3
SHORTEST_FLUSH_NS = 10_000
"""Writing a buffer of the size of an L2 cache takes longer than this on every current GPU."""
SHORTEST_MEMSET_NS = 30_000
"""Libraries use short memsets to clear workspaces. A flush by memset writes 256 MB, which takes at least this long."""
_FILLING_OPERATORS = ("aten::fill_", "aten::zero_")
_SLEEP = re.compile(r"spin_kernel|sleep", re.I)
_BARRIER = re.compile(r"barrier", re.I)
_ALL_REDUCE = re.compile(r"[nr]ccl.*all_?reduce", re.I)


def find_large_fills(table: Table) -> Mask:
    """Selects the fills that are long enough to be an L2 flush.

    A fill that an operator such as a matrix product launched is part of that operator's work, and is not selected.
    """
    rows, sites = table.rows, table.sites
    is_integer_fill = np.array([site.role >= Role.KERNEL and is_fill(site.name) for site in sites], bool)
    large: Mask = is_integer_fill[rows.site] & (rows.duration >= SHORTEST_FLUSH_NS)
    if large.any():
        may_flush = np.array([*(site.name in _FILLING_OPERATORS for site in sites), True], bool)
        large &= may_flush[table.operators.site_of(rows.operator)]
        large &= (rows.role != Role.FILL) | (rows.duration >= SHORTEST_MEMSET_NS)
    return large


def choose_flushes(rows: Rows, is_large: Mask, sites: list[Site]) -> Mask:
    """Selects the flushes among the large fills.

    The timed call may fill buffers too, so only fills of one name count, and only at their largest size. A fill kernel
    is preferred to a memset, because harnesses flush with a kernel. The size is judged by the third longest duration,
    because a stall can make a small fill look long.
    """
    places = np.flatnonzero(is_large)
    fills, durations = [sites[each] for each in rows.site[places].tolist()], rows.duration[places]
    counts, times = Counter(each.name for each in fills), Counter[str]()
    for site, duration in zip(fills, durations.tolist(), strict=True):
        times[site.name] += duration
    flushes = np.zeros(len(is_large), bool)
    if fills:
        flush = max(fills, key=lambda each: (counts[each.name] >= FEWEST_CALLS, -each.role, times[each.name]))
        is_named = np.array([each.name == flush.name for each in fills])
        largest = np.sort(durations[is_named])[-FEWEST_CALLS:].min()
        flushes[places[is_named & (durations > largest // 2)]] = True
    return flushes


def with_sleeps_and_barriers(launches: list[Site], is_flush: Mask) -> Mask:
    """Selects the flushes, and any sleep or barrier beside them, but always leaves the call some work."""
    apart: list[bool] = is_flush.tolist()
    for start, stop in stretches_between(is_flush):
        after = _count_preparing_launches(launches[start : stop - 1]) if start else 0
        apart[start : start + after] = [True] * after
        has_other_work = stop - 1 > start + after or not start
        if stop < len(launches) and has_other_work and _SLEEP.search(launches[stop - 1].name):
            apart[stop - 1] = True
    return np.array(apart, bool)


def stretches_between(selected: Mask) -> list[tuple[int, int]]:
    """The start and stop of each run of items that are not selected."""
    edges = np.flatnonzero(np.diff(selected, prepend=True, append=True)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _count_preparing_launches(following: list[Site]) -> int:
    """Counts the sleep and the barrier's launches that directly follow a flush.

    A barrier is a one-block kernel with that word in its name, or an all-reduce of a tiny tensor, which may be filled
    first.
    """
    sleeps = int(bool(following) and bool(_SLEEP.search(following[0].name)))
    for fills, site in enumerate(following[sleeps:]):
        is_tiny = site.grid in ((), (1, 1, 1))
        if (is_tiny and _BARRIER.search(site.name)) or ((is_tiny or fills) and _ALL_REDUCE.search(site.name)):
            return sleeps + fills + 1
        if not (is_tiny and "FillFunctor" in site.name):
            break
    return sleeps
