"""Which of a file's marked ranges each row was launched in."""

import re
from typing import NamedTuple

import numpy as np

from tracepipe.options import DEFAULT_ROUND_MARKER
from tracepipe.traces.categories import Role
from tracepipe.traces.table import Ints, Origin, Rows, nanoseconds
from tracepipe.traces.trace import Marker, Trace

OUTSIDE = -1


class Marked(NamedTuple):
    """The numbers of the ranges that launched work, each row's index among them, and how many launched nothing."""

    numbers: list[int | None]
    rounds: Ints
    idle: int


def mark_rounds(trace: Trace, rows: Rows, has_calls: bool) -> Marked | None:
    """None if no range launched work."""
    for markers in _candidates(trace, has_calls):
        starts = nanoseconds(np.array([marker.ts for marker in markers]))
        ends = starts + nanoseconds(np.array([marker.dur for marker in markers]))
        if has_calls:
            ranges = _by_launch(rows, starts, ends)
        else:
            ranges = _containing(rows.start, starts, ends)
            if not markers[0].on_device and _device_lags(rows, ranges, ends):
                continue
        is_work = (rows.origin != Origin.SPILLOVER) & (rows.origin != Origin.CALL) & (rows.origin != Origin.MEMORY_GAP)
        used = np.flatnonzero(np.bincount(ranges[is_work & (ranges != OUTSIDE)]))
        if len(used):
            renumbered = np.full(len(markers) + 1, OUTSIDE)
            renumbered[used] = np.arange(len(used))
            rounds = np.where(rows.origin == Origin.SPILLOVER, 0, renumbered[ranges])
            idle = int((renumbered[: len(markers) - 1] == OUTSIDE).sum())  # a last step is often opened, and not used
            return Marked([_number(markers[index].name, trace.marker) for index in used], rounds, idle)
    return None


def _candidates(trace: Trace, has_calls: bool) -> list[list[Marker]]:
    """Sets of ranges that do not overlap, best first: the user's own `round N` before the profiler's steps."""
    kinds: dict[tuple[bool, bool], list[Marker]] = {}
    for marker in sorted(trace.markers, key=lambda marker: (marker.ts, -marker.dur)):
        if marker.on_device and has_calls:
            continue
        is_step = trace.marker.pattern == DEFAULT_ROUND_MARKER and marker.name.startswith("ProfilerStep")
        kept = kinds.setdefault((is_step, not marker.on_device), [])
        end = marker.ts + marker.dur
        if marker.on_device and kept and kept[-1].name == marker.name:  # drawn once on each stream
            kept[-1] = kept[-1]._replace(dur=max(kept[-1].dur, end - kept[-1].ts))
        elif not kept or end > kept[-1].ts + kept[-1].dur:
            kept.append(marker)
    return [kinds[kind] for kind in sorted(kinds)]


def _containing(times: Ints, starts: Ints, ends: Ints) -> Ints:
    latest = np.searchsorted(starts, times, side="right") - 1
    return np.where(times <= ends[latest], latest, OUTSIDE)


def _device_lags(rows: Rows, ranges: Ints, ends: Ints) -> bool:
    """Without calls, host ranges can only place events if the device finished each range's work within it."""
    is_event = rows.role >= Role.KERNEL
    return bool((is_event & (rows.start + rows.duration > ends[ranges])).any())


def _by_launch(rows: Rows, starts: Ints, ends: Ints) -> Ints:
    """An event goes with its call, or, if that was not recorded, with one of the calls next to it by id."""
    is_call = rows.role < Role.KERNEL
    calls = np.flatnonzero(is_call)
    call_ranges = _containing(rows.start[calls], starts, ends)
    before = np.cumsum(is_call) - 1
    ranges: Ints = call_ranges[before]

    orphans = np.flatnonzero((before < 0) | (rows.launch[calls[before]] != rows.launch))
    before = before[orphans]
    after = np.minimum(before + 1, len(calls) - 1)
    launch = rows.launch[orphans]
    next_is_nearer = rows.launch[calls[after]] - launch < launch - rows.launch[calls[before]]
    last_was_over = (rows.role[calls[before]] == Role.SYNCHRONIZE) | (call_ranges[before] == OUTSIDE)
    ran_after_next_began = (call_ranges[after] != OUTSIDE) & (rows.start[orphans] >= starts[call_ranges[after]])
    joins_next = (before < 0) | (ran_after_next_began & (last_was_over | next_is_nearer))
    ranges[orphans] = call_ranges[np.where(joins_next, after, before)]
    return ranges


def _number(name: str, marker: re.Pattern[str]) -> int | None:
    """The pattern's first group, or else the last number in the name."""
    match = marker.search(name)
    digits = re.findall(r"[0-9]{1,18}", (match[1] if match and marker.groups else None) or name)
    return int(digits[-1]) if digits else None
