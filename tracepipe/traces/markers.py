"""Cuts a file into rounds at its marked ranges, by finding the range in which each row was launched."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracepipe.traces.arrays import Ints, Mask, nanoseconds, sums
from tracepipe.traces.marks import Mark, names_by_mark_kind, read_marks
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Rows
from tracepipe.traces.trace import Marker

OUTSIDE = -1
"""The round or range of a row that is in none."""


class HostWork(NamedTuple):
    """The host operators of one file: when each began, and a hash of its name.

    `first_row` is the index of the first of them among the operators of the whole table.
    """

    start: Ints
    digest: Ints
    first_row: int


class Piece(NamedTuple):
    """One round of a file.

    `start` and `end` are the times of its marked range, or 0. `operators` is a hash of its host operators.
    """

    mark: Mark
    start: int
    end: int
    operators: int


class Pieces(NamedTuple):
    """The rounds that a file was cut into."""

    rounds: list[Piece]
    mark_kind: str
    """The kind of range that marks them, such as `ProfilerStep#N`, or ""."""
    on_device: bool
    """Whether those ranges are drawn on a device's stream, and not on the host."""
    idle: int
    """The number of marked ranges that launched nothing and were not made rounds."""
    at_flushes: bool = False
    """Whether the file was cut at the L2 flushes of a timing loop."""


def mark_rounds(
    markers: list[Marker], pattern: re.Pattern[str], rows: Rows, host: HostWork, has_calls: bool
) -> tuple[Pieces, Ints] | None:
    """Returns the file's marked rounds and the index of each row's round, or None if no range launched work."""
    for mark_kind, candidates in _candidates(markers, pattern, has_calls):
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
            # The host runs ahead of the device, so operators during a device's range need not belong to it.
            operators[:] = 0
        is_round = launched | _should_have_launched(rows, starts, launched, operators)
        used = np.flatnonzero(is_round)
        renumbered = np.full(len(starts) + 1, OUTSIDE)
        renumbered[used] = np.arange(len(used))
        rounds = np.where(rows.origin == Origin.EARLY, 0, renumbered[ranges])
        idle = int((~is_round[:-1]).sum())  # a last step is often opened, and not used
        marks = read_marks([candidates[index].name for index in used], mark_kind, pattern)
        pieces = list(map(Piece, marks, starts[used].tolist(), ends[used].tolist(), operators[used].tolist()))
        return Pieces(pieces, mark_kind, candidates[0].on_device, idle), rounds
    return None


def in_ranges(markers: list[Marker], rows: Rows, host: HostWork, has_calls: bool) -> Ints:
    """Returns the range that launched each row, judged by its call, its operator, or else by when it ran."""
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
    """Selects the ranges that ran the same operators as a range that launched work.

    A range without operators is weak evidence, so it is selected in only two cases. Either it lies between two ranges
    that launched work, or it is not the last range and begins after the trace's last call, as happens when the
    profiler's buffers run full.
    """
    calls, working = rows.start[rows.role < Role.KERNEL], np.flatnonzero(launched)
    is_amiss = starts > calls.max() if len(calls) else np.zeros(len(starts), bool)
    is_amiss[-1] = False
    is_amiss[working[0] : working[-1]] = True
    is_alike: Mask = np.isin(operators, operators[launched]) & ((operators != 0) | is_amiss)
    return is_alike


def _candidates(markers: list[Marker], pattern: re.Pattern[str], has_calls: bool) -> Iterator[tuple[str, list[Marker]]]:
    """Yields each kind of mark, the preferred first, with those of its ranges that are not nested in another.

    Ranges that are drawn on a device's stream are used only if the trace has no launch calls.
    """
    ordered = sorted(markers, key=lambda marker: (marker.ts, -marker.dur))
    for mark_kind, names in names_by_mark_kind({marker.name for marker in markers}, pattern).items():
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
                yield mark_kind, kept


def _is_drawn_again(marker: Marker, previous: Marker) -> bool:
    """Whether a marker is the previous range again, as a range is drawn on each stream that it used.

    Ranges without a number all have the same name, so those must also overlap.
    """
    return marker.name == previous.name and (marker.name[-1:].isdigit() or marker.ts < previous.ts + previous.dur)


def _containing(times: Ints, starts: Ints, ends: Ints) -> Ints:
    latest = np.searchsorted(starts, times, side="right") - 1
    return np.where(times <= ends[latest], latest, OUTSIDE)


def _device_lags(rows: Rows, ranges: Ints, ends: Ints) -> bool:
    """Whether a device event outlasts the host range in which it began, or the last range.

    If so, the host's ranges cannot tell which round launched an event that has no call.
    """
    is_event = (rows.role >= Role.KERNEL) & (rows.operator == NO_OPERATOR)
    return bool((is_event & (rows.start + rows.duration > ends[ranges])).any())


def _by_launch(rows: Rows, starts: Ints, ends: Ints) -> Ints:
    """Returns the range of each row's call. An event whose call is unrecorded uses a call next to it by id."""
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
