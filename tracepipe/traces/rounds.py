"""Cuts the table into rounds."""

import re
from collections.abc import Sequence
from hashlib import blake2b
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tracepipe.traces.arrays import Ints, Mask, maxima, sums
from tracepipe.traces.cutting import cut_file
from tracepipe.traces.flushes import FEWEST_CALLS, find_large_fills
from tracepipe.traces.markers import OUTSIDE, HostWork, Pieces
from tracepipe.traces.table import Origin, Role, Site, Table
from tracepipe.traces.threads import ThreadRows
from tracepipe.traces.trace import Trace

_ORIGIN_BITS = 3
_SITE_BITS = 30
_ORIGINS = tuple(Origin)


class FileRounds(Struct, gc=False):
    """The rounds of one trace, its place in the table, and its totals."""

    rounds: range
    """The indexes of its rounds among all rounds of the table."""
    pieces: Pieces | None
    """How it was cut into rounds, or None if it is one round."""
    has_calls: bool
    """Whether it has launch calls that can be matched with device events."""
    lacks_ids: bool
    """Whether it has launch calls that cannot, because the device events have no correlation ids."""
    trace: int
    """Its index among the traces of the table."""
    first_row: int
    first_start: int
    """When its first call or device event began, or 0."""
    last_start: int
    """When its last call or device event began, or 0."""
    events: int
    device_ns: int
    outside_events: int
    """The number of device events that were launched outside every round. `outside_ns` is their time."""
    outside_ns: int
    counted_thread_ns: int
    """The device time that other threads launched and that is counted in the rounds."""
    left_out_thread_ns: int
    """The device time that other threads launched and that is left out of the rounds."""


class Rounds(Struct):
    """The rounds of all traces in a table."""

    table: Table
    files: list[FileRounds]
    round: Ints
    """For each row of the table, the round that launched it, or OUTSIDE."""
    set_apart: Mask
    """Selects the flushes of timing loops, and the sleeps and barriers beside them. They are in no round."""
    events: Ints
    """The rows of the device events, by round and then in launch order."""
    bounds: list[int]
    """Round `r` has the `events` from `bounds[r]` up to `bounds[r + 1]`."""
    signatures: list[bytes]
    """Each round's events and gaps, packed into bytes. Rounds that recorded the same have equal signatures."""
    operators: list[int]
    """For each round, a hash of how often each host operator ran, or 0 if none did."""
    captured: list[int]
    """For each round, the number of launch calls that were made during stream capture."""


class Code(NamedTuple):
    """One item of a signature, unpacked."""

    site: int
    origin: Origin
    operator: int


def unpack(code: int) -> Code:
    rest, origin = divmod(code, 1 << _ORIGIN_BITS)
    operator, site = divmod(rest, 1 << _SITE_BITS)
    return Code(site, _ORIGINS[origin], operator)


def cut_rounds(table: Table, traces: Sequence[Trace], marker: re.Pattern[str], threads: ThreadRows) -> Rounds:
    rows = table.rows
    files, round_, set_apart, operators = _assign_rounds(table, traces, marker, threads)
    edges = np.arange(len(operators) + 1)
    order = np.flatnonzero((round_ != OUTSIDE) & (rows.origin <= Origin.GAP))
    order = order[np.argsort(round_[order] * 2 + (rows.origin[order] != Origin.EARLY), kind="stable")]

    operator = table.operators.site_of(rows.operator[order])
    codes = ((operator << _SITE_BITS | rows.site[order]) << _ORIGIN_BITS | rows.origin[order]).tobytes()
    offsets = (np.searchsorted(round_[order], edges) * 8).tolist()
    signatures = list(map(codes.__getitem__, map(slice, offsets, offsets[1:])))

    events = order[rows.role[order] >= Role.KERNEL]
    bounds = np.searchsorted(round_[events], edges).tolist()
    captured = np.bincount(round_[(round_ != OUTSIDE) & (rows.origin == Origin.CAPTURED)], minlength=len(operators))
    return Rounds(table, files, round_, set_apart, events, bounds, signatures, operators, captured.tolist())


def _assign_rounds(
    table: Table, traces: Sequence[Trace], marker: re.Pattern[str], threads: ThreadRows
) -> tuple[list[FileRounds], Ints, Mask, list[int]]:
    """Returns each file's rounds, each row's round, the rows that are set apart, and each round's operator hash."""
    rows, has_calls = table.rows, table.has_calls.tolist()
    digests = _digests(table.sites)[table.operators.site]
    operators = [[each] for each in sums(table.operators.trace, digests, len(traces)).tolist()]
    edges, operator_edges = (
        np.searchsorted(owner, np.arange(len(traces) + 1)).tolist() for owner in (rows.trace, table.operators.trace)
    )
    is_large = find_large_fills(table)
    fills = np.bincount(rows.trace[is_large], minlength=len(traces)).tolist()
    within, set_apart = np.zeros(len(rows.trace), np.int64), np.zeros(len(rows.trace), bool)
    pieces: list[Pieces | None] = [None] * len(traces)
    for index, trace in enumerate(traces):
        if trace.markers or fills[index] >= FEWEST_CALLS:
            span, own = slice(edges[index], edges[index + 1]), slice(operator_edges[index], operator_edges[index + 1])
            host = HostWork(table.operators.start[own], digests[own], own.start)
            if cut := cut_file(trace, marker, rows.take(span), host, is_large[span], table.sites, has_calls[index]):
                pieces[index], within[span], set_apart[span] = cut
                operators[index] = [each.operators for each in cut.pieces.rounds]
    firsts = np.cumsum([0, *map(len, operators)])

    def totals(selected: Mask) -> tuple[list[int], list[int]]:
        owner = rows.trace[selected]
        counts = np.bincount(owner, minlength=len(traces))
        return counts.tolist(), sums(owner, rows.duration[selected], len(traces)).tolist()

    is_event = rows.role >= Role.KERNEL
    spans = map(range, firsts[:-1].tolist(), firsts[1:].tolist())
    is_outside = is_event & (within == OUTSIDE) & ~set_apart
    thread_times = totals(is_event & threads.counted)[1], totals(is_event & threads.left_out)[1]
    sizes = *totals(is_event), *totals(is_outside), *thread_times
    last_starts = maxima(rows.trace, rows.start, len(traces))
    lead = np.where(rows.untimed, 0, last_starts[rows.trace] - rows.start)
    starts = (last_starts - maxima(rows.trace, lead, len(traces))).tolist(), last_starts.tolist()
    files = list(map(FileRounds, spans, pieces, has_calls, table.lacks_ids.tolist(), count(), edges, *starts, *sizes))
    round_ = np.where((within == OUTSIDE) | threads.left_out, OUTSIDE, within + firsts[rows.trace])
    return files, round_, set_apart & is_event, [each for of_file in operators for each in of_file]


def _digests(sites: list[Site]) -> Ints:
    """Returns a hash of each operator's name, and 0 for other sites.

    The sum of a round's hashes depends on how often each operator ran, but not on their order.
    """
    names = (site.name.encode() if site.role is Role.OPERATOR else None for site in sites)
    digests = [bytes(8) if name is None else blake2b(name, digest_size=8).digest() for name in names]
    return np.frombuffer(b"".join(digests), np.int64)
