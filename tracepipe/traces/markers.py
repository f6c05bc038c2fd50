"""Which of a file's marked ranges each row was launched in."""

import re
from typing import NamedTuple

import numpy as np

from tracepipe.options import DEFAULT_ROUND_MARKER
from tracepipe.traces.arrays import Ints, Mask, nanoseconds, sums
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Rows
from tracepipe.traces.trace import Marker

OUTSIDE = -1


class HostWork(NamedTuple):
    """When each operator of a file began, and a hash of its name. `first_row` is where they start in the table."""

    start: Ints
    digest: Ints
    first_row: int


class Marked(NamedTuple):
    """The ranges that are rounds, with their numbers and operators, and how many `idle` ones there were besides."""

    ranges: list[tuple[int, int]]
    numbers: list[int | None]
    operators: list[int]
    on_device: bool
    idle: int


def mark_rounds(
    markers: list[Marker], pattern: re.Pattern[str], rows: Rows, host: HostWork, has_calls: bool
) -> tuple[Marked, Ints] | None:
    """Also each row's index among the rounds. None if no range launched work."""
    for candidates in _candidates(markers, pattern, has_calls):
        starts = nanoseconds(np.array([marker.ts for marker in candidates]))
        ends = starts + nanoseconds(np.array([marker.dur for marker in candidates]))
        ranges = _by_launch(rows, starts, ends) if has_calls else _containing(rows.start, starts, ends)
        if not candidates[0].on_device:
            by_operator = (rows.origin == Origin.UNCALLED) & (rows.operator != NO_OPERATOR)
            ranges[by_operator] = _containing(host.start[rows.operator[by_operator] - host.first_row], starts, ends)
            if not has_calls and _device_lags(rows.take(~by_operator), ranges[~by_operator], ends):
                continue
        is_work = (rows.origin < Origin.EARLY) | ((rows.origin == Origin.GAP) & (rows.role != Role.FILL_LAUNCH))
        launched = np.bincount(ranges[is_work & (ranges != OUTSIDE)], minlength=len(starts)) > 0
        if not launched.any():
            continue
        operators = sums(_containing(host.start, starts, ends), host.digest, len(starts) + 1)[:-1]
        if candidates[0].on_device:
            operators[:] = 0  # the host runs ahead of such a range
        is_round = launched | _should_have_launched(rows, starts, launched, operators)
        used = np.flatnonzero(is_round)
        renumbered = np.full(len(starts) + 1, OUTSIDE)
        renumbered[used] = np.arange(len(used))
        rounds = np.where(rows.origin == Origin.EARLY, 0, renumbered[ranges])
        idle = int((~is_round[:-1]).sum())  # a last step is often opened, and not used
        numbers = [_number(candidates[index].name, pattern) for index in used]
        intervals = list(zip(starts[used].tolist(), ends[used].tolist(), strict=True))
        return Marked(intervals, numbers, operators[used].tolist(), candidates[0].on_device, idle), rounds
    return None


def _should_have_launched(rows: Rows, starts: Ints, launched: Mask, operators: Ints) -> Mask:
    """The ranges that ran the same operators as one that launched work.

    Running no operator at all says little. Such a range counts only between two that launched work, or if the trace's
    calls end before it, as they do when the profiler's buffers run full, and it is not the last one.
    """
    calls, working = rows.start[rows.role < Role.KERNEL], np.flatnonzero(launched)
    is_amiss = starts > calls.max() if len(calls) else np.zeros(len(starts), bool)
    is_amiss[-1] = False
    is_amiss[working[0] : working[-1]] = True
    is_alike: Mask = np.isin(operators, operators[launched]) & ((operators != 0) | is_amiss)
    return is_alike


def _candidates(markers: list[Marker], pattern: re.Pattern[str], has_calls: bool) -> list[list[Marker]]:
    """Sets of ranges that do not overlap, best first: the user's own `round N` before the profiler's steps."""
    kinds: dict[tuple[bool, bool], list[Marker]] = {}
    for marker in sorted(markers, key=lambda marker: (marker.ts, -marker.dur)):
        if marker.on_device and has_calls:
            continue
        is_step = pattern.pattern == DEFAULT_ROUND_MARKER and marker.is_profiler_step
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

    uncalled = np.flatnonzero((before < 0) | (rows.launch[calls[before]] != rows.launch))
    before = before[uncalled]
    after = np.minimum(before + 1, len(calls) - 1)
    launch = rows.launch[uncalled]
    next_is_nearer = rows.launch[calls[after]] - launch < launch - rows.launch[calls[before]]
    last_was_over = np.isin(rows.role[calls[before]], (Role.DEVICE_SYNC, Role.OTHER_SYNC)) | (
        call_ranges[before] == OUTSIDE
    )
    ran_after_next_began = (call_ranges[after] != OUTSIDE) & (rows.start[uncalled] >= starts[call_ranges[after]])
    joins_next = (before < 0) | (ran_after_next_began & (last_was_over | next_is_nearer))
    ranges[uncalled] = call_ranges[np.where(joins_next, after, before)]
    return ranges


def _number(name: str, marker: re.Pattern[str]) -> int | None:
    """The pattern's first group, or else the last number in the name."""
    match = marker.search(name)
    digits = re.findall(r"[0-9]{1,18}", (match[1] if match and marker.groups else None) or name)
    return int(digits[-1]) if digits else None
