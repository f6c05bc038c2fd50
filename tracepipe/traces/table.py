"""The rows of many traces in one table of integer columns, in launch order, each device event joined to its call.

Every step is a few array operations over all traces at once, because most traces are too small to pay for one.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from tracepipe.names import demangled
from tracepipe.traces.categories import DEVICE_CATEGORIES, Role, answers_memory_call, call_role
from tracepipe.traces.trace import SiteIndex, SiteKey, Trace

Ints = NDArray[np.int64]
Small = NDArray[np.int8]
Mask = NDArray[np.bool_]

_ID_BITS = 40
_LONGEST_US = 24 * 3600 * 1e6
_LATEST_US = 9e15


class Origin(IntEnum):
    """How a row came to be. A gap is a launch call with no device record."""

    CALLED = 0
    ORPHAN = 1
    FIRST_NODE = 2
    NODE = 3
    SPILLOVER = 4
    KERNEL_GAP = 5
    MEMORY_GAP = 6
    GRAPH_GAP = 7
    CALL = 8


class Site(Struct, frozen=True, gc=False):
    """What the rows of one kernel on one stream, or of one call, have in common. ROCm names a call's kernel."""

    role: Role
    name: str
    kernel: str
    memory: bool
    grid: tuple[int, ...]
    graph: int
    device: int
    stream: int


class Rows(Struct):
    """Columns of equal length. `launch` is the same for a call and its events, and grows in launch order."""

    trace: Ints
    launch: Ints
    site: Ints
    role: Small
    origin: Small
    start: Ints
    duration: Ints
    untimed: Mask

    @property
    def correlation(self) -> Ints:
        """0 in a trace whose events have no ids."""
        return self.launch & (1 << _ID_BITS) - 1

    def take(self, selection: NDArray[Any] | slice) -> Self:
        return type(self)(*(column[selection] for column in structs.astuple(self)))


class Table(Struct):
    """`has_calls` says of each trace whether launch calls can speak for it."""

    sites: list[Site]
    rows: Rows
    has_calls: Mask


def nanoseconds(microseconds: NDArray[np.float64]) -> Ints:
    """Multiplying first would round the last digit of a large timestamp wrongly."""
    whole = np.floor(microseconds)
    return whole.astype(np.int64) * 1000 + np.rint((microseconds - whole) * 1000).astype(np.int64)


def tabulate(traces: Sequence[Trace], index: SiteIndex) -> Table:
    sites = _describe_sites(index)
    rows, may_spill = _in_launch_order(traces, sites)
    has_calls = np.zeros(len(traces), bool)
    has_calls[rows.trace[rows.role <= Role.MEMORY_LAUNCH]] = True
    _join_calls(rows, has_calls[rows.trace], may_spill)
    _forgive_captured_launches(rows)
    return Table(sites, rows, has_calls)


def starts_of_runs(values: NDArray[Any]) -> Mask:
    """True where a value differs from the one before it."""
    first = np.ones(len(values), bool)
    first[1:] = values[1:] != values[:-1]
    return first


def _describe_sites(index: SiteIndex) -> list[Site]:
    devices: dict[object, int] = {}
    streams: dict[object, int] = {}

    def describe(key: SiteKey) -> Site:
        category, name, pid, tid, grid, graph, kernel = key
        grid = () if isinstance(grid, str) else grid
        role = DEVICE_CATEGORIES.get(category)
        if role is None:
            return Site(call_role(name), name, demangled(kernel), False, grid, 0, 0, -1)
        name = demangled(name) or "unknown"
        device = devices.setdefault(pid, len(devices))
        stream = -1 if tid is None else streams.setdefault((pid, tid), len(streams))
        return Site(role, name, name, answers_memory_call(role, name), grid, graph, device, stream)

    return [describe(key) for key in index]


def _in_launch_order(traces: Sequence[Trace], sites: list[Site]) -> tuple[Rows, Mask]:
    """The rows, and which of them no host operator of their trace is known to have launched."""

    def column(name: str, dtype: type[np.generic]) -> NDArray[Any]:
        return np.frombuffer(b"".join([getattr(each, name) for each in traces]), dtype)

    trace = np.repeat(np.arange(len(traces)), [len(each.site) for each in traces])
    site, correlation = column("site", np.int64), column("correlation", np.int64)
    role = np.array([each.role for each in sites], np.int8)[site]
    is_event = role >= Role.KERNEL
    start, duration, untimed = _times(column("ts", np.float64), column("dur", np.float64))

    # Some Kineto versions repeat the correlation id where there is no operator.
    operator = column("operator", np.int64)
    first_operator = np.array([each.first_operator for each in traces], np.int64)
    may_spill = (operator < first_operator[trace]) | (operator == correlation)

    # Where events have no ids, calls cannot be joined to them and start order stands in for launch order.
    lacks_ids = np.zeros(len(traces), bool)
    lacks_ids[trace[is_event & (correlation < 0)]] = True
    joinable = ~lacks_ids[trace] & (correlation >= 0)
    if correlation.max(initial=0) >> _ID_BITS:
        correlation = np.unique(correlation, return_inverse=True)[1]
    launch = trace << _ID_BITS | correlation * joinable

    order = np.lexsort((start, np.minimum(role, Role.KERNEL), launch))
    order = order[(is_event | joinable)[order]]
    origin = np.zeros(len(role), np.int8)
    return Rows(trace, launch, site, role, origin, start, duration, untimed).take(order), may_spill[order]


def _times(ts: NDArray[np.float64], dur: NDArray[np.float64]) -> tuple[Ints, Ints, Mask]:
    known_start, known_duration = np.abs(ts) < _LATEST_US, (dur >= 0) & (dur < _LONGEST_US)
    untimed = ~(known_start & known_duration) | ((ts == 0) & (dur == 0))
    return nanoseconds(np.where(known_start, ts, 0)), nanoseconds(np.where(known_duration, dur, 0)), untimed


def _join_calls(rows: Rows, has_calls: Mask, may_spill: Mask) -> None:
    """Sets each row's origin."""
    is_event, first = rows.role >= Role.KERNEL, starts_of_runs(rows.launch)
    launch = np.cumsum(first) - 1
    caller = rows.role[first][launch]
    events = np.bincount(launch[is_event], minlength=len(first))[launch]
    uncalled = caller >= Role.KERNEL

    origin = rows.origin
    origin[uncalled] = Origin.ORPHAN
    # Events that share the id of an unknown or unrecorded call are a graph too.
    node = has_calls & is_event & ((caller == Role.GRAPH_LAUNCH) | ((caller >= Role.OTHER_CALL) & (events > 1)))
    origin[node] = Origin.NODE
    origin[node & (first | starts_of_runs(is_event))] = Origin.FIRST_NODE

    calls_so_far = np.cumsum(~is_event)
    trace_starts = starts_of_runs(rows.trace)
    calls_of_earlier_traces = np.maximum.accumulate(np.where(trace_starts, calls_so_far - ~is_event, 0))
    origin[has_calls & may_spill & (calls_so_far == calls_of_earlier_traces)] = Origin.SPILLOVER

    origin[~is_event] = Origin.CALL
    unanswered = first & (events == 0)
    origin[unanswered & (rows.role == Role.KERNEL_LAUNCH)] = Origin.KERNEL_GAP
    origin[unanswered & (rows.role == Role.MEMORY_LAUNCH)] = Origin.MEMORY_GAP
    origin[unanswered & (rows.role == Role.GRAPH_LAUNCH)] = Origin.GRAPH_GAP


def _forgive_captured_launches(rows: Rows) -> None:
    """A launch during stream capture only adds a node to a graph. A capture may reach past either end of a trace."""
    edges = np.flatnonzero((rows.role == Role.BEGIN_CAPTURE) | (rows.role == Role.END_CAPTURE))
    for trace in set(rows.trace[edges].tolist()):
        begun, trace_end = np.searchsorted(rows.trace, [trace, trace + 1]).tolist()
        captures, depth = [], 0
        for edge in edges[slice(*np.searchsorted(edges, [begun, trace_end]))].tolist():
            if rows.role[edge] == Role.BEGIN_CAPTURE:
                begun, depth = begun if depth else edge, depth + 1
            elif (depth := max(0, depth - 1)) == 0:
                captures.append(slice(begun, edge))
                begun = edge
        for capture in captures + [slice(begun, trace_end)] * bool(depth):
            origin = rows.origin[capture]
            origin[origin >= Origin.KERNEL_GAP] = Origin.CALL
