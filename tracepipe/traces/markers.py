"""Which of a file's marked ranges each row was launched in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracepipe.traces.arrays import Ints, Mask, nanoseconds, sums
from tracepipe.traces.marks import Mark, families, read_marks
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Rows
from tracepipe.traces.trace import Marker

OUTSIDE = -1


class HostWork(NamedTuple):
    """When each operator of a file began, and a hash of its name. `first_row` is where they start in the table."""

    start: Ints
    digest: Ints
    first_row: int


class Piece(NamedTuple):
    """One round of a file, with its range if it has one, and the hash of its operators."""

    mark: Mark
    start: int
    end: int
    operators: int


class Pieces(NamedTuple):
    """A file's rounds. `family` names their marks, if any, and `idle` counts the ranges that are no round."""

    rounds: list[Piece]
    family: str
    on_device: bool
    idle: int
    at_flushes: bool = False


def mark_rounds(
    markers: list[Marker], pattern: re.Pattern[str], rows: Rows, host: HostWork, has_calls: bool
) -> tuple[Pieces, Ints] | None:
    """Also each row's index among the rounds. None if no range launched work."""
    for family, candidates in _candidates(markers, pattern, has_calls):
        starts, ends = _intervals(candidates)
        ranges = in_ranges(candidates, rows, host, has_calls)
        if not (has_calls or candidates[0].on_device) and _device_lags(rows, ranges, ends):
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
        marks = read_marks([candidates[index].name for index in used], family, pattern)
        pieces = list(map(Piece, marks, starts[used].tolist(), ends[used].tolist(), operators[used].tolist()))
        return Pieces(pieces, family, candidates[0].on_device, idle), rounds
    return None


def in_ranges(markers: list[Marker], rows: Rows, host: HostWork, has_calls: bool) -> Ints:
    """For each row, the range that launched it: by its call, its operator, or else by when it ran."""
    starts, ends = _intervals(sorted(markers, key=lambda marker: marker.ts))
    ranges = _by_launch(rows, starts, ends) if has_calls else _containing(rows.start, starts, ends)
    if not markers[0].on_device:
        by_operator = (rows.origin == Origin.UNCALLED) & (rows.operator != NO_OPERATOR)
        ranges[by_operator] = _containing(host.start[rows.operator[by_operator] - host.first_row], starts, ends)
    return ranges


def _intervals(markers: list[Marker]) -> tuple[Ints, Ints]:
    starts = nanoseconds(np.array([marker.ts for marker in markers]))
    return starts, starts + nanoseconds(np.array([marker.dur for marker in markers]))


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


def _candidates(markers: list[Marker], pattern: re.Pattern[str], has_calls: bool) -> Iterator[tuple[str, list[Marker]]]:
    """Sets of ranges that do not overlap, best first. Those drawn on a stream are of use only without calls."""
    ordered = sorted(markers, key=lambda marker: (marker.ts, -marker.dur))
    for family, names in families({marker.name for marker in markers}, pattern).items():
        for on_device in (False,) if has_calls else (True, False):
            kept: list[Marker] = []
            for marker in ordered if names else ():
                if marker.on_device != on_device or marker.name not in names:
                    continue
                end = marker.ts + marker.dur
                if on_device and kept and _is_drawn_again(marker, kept[-1]):
                    kept[-1] = kept[-1]._replace(dur=max(kept[-1].dur, end - kept[-1].ts))
                elif not kept or end > kept[-1].ts + kept[-1].dur:
                    kept.append(marker)
            if kept:
                yield family, kept


def _is_drawn_again(marker: Marker, previous: Marker) -> bool:
    """A range is drawn once on each stream. Ranges without a number share their name, and must overlap to be one."""
    return marker.name == previous.name and (marker.name[-1:].isdigit() or marker.ts < previous.ts + previous.dur)


def _containing(times: Ints, starts: Ints, ends: Ints) -> Ints:
    latest = np.searchsorted(starts, times, side="right") - 1
    return np.where(times <= ends[latest], latest, OUTSIDE)


def _device_lags(rows: Rows, ranges: Ints, ends: Ints) -> bool:
    """Without calls, host ranges can only place events if the device finished each range's work within it."""
    is_event = (rows.role >= Role.KERNEL) & (rows.operator == NO_OPERATOR)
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
