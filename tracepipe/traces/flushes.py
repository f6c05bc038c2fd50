"""Finds the calls of a timing loop, which most harnesses run in one session with an L2 flush before each."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from tracepipe.names import is_fill
from tracepipe.traces.arrays import Mask
from tracepipe.traces.table import Origin, Role, Rows, Site

FEWEST_CALLS = 3
SHORTEST_FLUSH_NS = 10_000
"""Writing a buffer of the size of an L2 cache takes longer than this on every current GPU."""
_SLEEP = re.compile(r"spin_kernel|sleep", re.I)
_BARRIER = re.compile(r"barrier", re.I)
_ALL_REDUCE = re.compile(r"all_?reduce|[nr]ccl", re.I)

_Call = tuple[str | None, ...]
"""The names of a stretch of launches, with None for a gap."""


class Loop(NamedTuple):
    """`calls` has the start and stop of each among the launches. `set_apart` selects the flushes and their company."""

    calls: list[tuple[int, int]]
    set_apart: Mask


def find_flushes(rows: Rows, sites: list[Site]) -> Mask:
    fills = np.array([site.role >= Role.KERNEL and is_fill(site.name) for site in sites], bool)
    flushes: Mask = fills[rows.site] & (rows.duration >= SHORTEST_FLUSH_NS)
    return flushes


def largest_fills(launches: Rows, is_large: Mask) -> Mask:
    """Only fills of the largest size are flushes, since a call may fill buffers too, and a short fill can stall."""
    largest = np.sort(launches.duration[is_large])[-FEWEST_CALLS:].min(initial=np.iinfo(np.int64).max)
    flushes: Mask = is_large & (launches.duration > largest // 2)
    return flushes


def find_loop(launches: Rows, is_flush: Mask, sites: list[Site]) -> Loop | None:
    """None unless the same launches follow each flush, and the round holds no other kernels.

    `launches` holds a round's device events and gaps. Calls with no flush before them are warm-up, and in no round.
    """
    own = [sites[each] for each in launches.site.tolist()]
    is_gap = (launches.origin == Origin.GAP).tolist()
    set_apart = _with_company(own, is_flush)
    edges = np.flatnonzero(np.diff(set_apart, prepend=True, append=True)).tolist()
    stretches = list(zip(edges[::2], edges[1::2], strict=True))
    flushed = [each for each in stretches if each[0] > 0]
    if len(flushed) < FEWEST_CALLS:
        return None

    def names(places: list[int]) -> _Call:
        return tuple(None if is_gap[at] else own[at].name for at in places)

    # An unanswered fill may have had no bytes to write, and is no launch that a call could lack.
    kept = {each: [at for at in range(*each) if own[at].role is not Role.FILL_LAUNCH] for each in stretches}
    uses = Counter(names(kept[each]) for each in flushed)
    call = max(uses, key=lambda each: (uses[each], -len(each)))
    kept = {
        each: [at for at in places if own[at].role <= Role.KERNEL or own[at].name in call]
        for each, places in kept.items()
    }
    odd = [each for each in stretches if not _is_whole_calls(names(kept[each]), call)]
    has_lost_launches = all(each[0] > 0 and Counter(names(kept[each])) < Counter(call) for each in odd)
    if not any(call) or not has_lost_launches or 2 * len(odd) >= len(flushed):
        return None
    stops = [kept[each][len(call) - 1] + 1 if len(kept[each]) >= len(call) else each[1] for each in flushed]
    return Loop([(start, stop) for (start, _), stop in zip(flushed, stops, strict=True)], set_apart)


def _is_whole_calls(stretch: _Call, call: _Call) -> bool:
    """A gap may be any launch of a call, or a flush that was lost."""
    recorded, wanted = Counter(filter(None, stretch)), Counter(filter(None, call))
    times = len(stretch) // max(1, len(call))
    surplus = sum(max(0, count - times * wanted[name]) for name, count in recorded.items())
    return recorded.total() <= times * len(call) and surplus <= times * call.count(None)


def _with_company(own: list[Site], is_flush: Mask) -> Mask:
    """The flushes, and a sleep or a barrier beside them, as long as some work is left to the call."""
    apart: list[bool] = is_flush.tolist()
    edges = np.flatnonzero(np.diff(is_flush, prepend=True, append=True)).tolist()
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        after = _company(own[start : stop - 1]) if start else 0
        apart[start : start + after] = [True] * after
        if stop < len(own) and (stop - 1 > start + after or not start) and _SLEEP.search(own[stop - 1].name):
            apart[stop - 1] = True
    return np.array(apart, bool)


def _company(following: list[Site]) -> int:
    """How many of the launches after a flush only prepare the call. A barrier is an all-reduce of one tiny tensor."""
    has_slept = bool(following) and bool(_SLEEP.search(following[0].name))
    for at, site in enumerate(following[has_slept:], has_slept + 1):
        is_tiny = site.grid in ((), (1, 1, 1))
        if _BARRIER.search(site.name) or (_ALL_REDUCE.search(site.name) and (has_slept or is_tiny)):
            return at
        if not (is_tiny and "FillFunctor" in site.name):
            break
    return int(has_slept)
