"""Puts a reader's rows in launch order, and joins each device event to its call."""

import numpy as np

from tracepipe.traces.arrays import Ints, Mask, Small, starts_of_runs
from tracepipe.traces.table import ID_BITS, Columns, Origin, Role, Rows, Table


def tabulate(columns: Columns, traces: int) -> Table:
    """Returns the table for a reader's columns. `traces` is the number of traces in them."""
    role = np.array([site.role for site in columns.sites], np.int8)[columns.site]
    is_event, trace = role >= Role.KERNEL, columns.trace

    def any_in_trace(selected: Mask) -> Mask:
        return np.bincount(trace[selected], minlength=traces) > 0

    correlation = _with_inferred_ids(columns, role)
    # Where no event has an id, calls cannot be joined to them, and start order stands in for launch order.
    lacks_ids = any_in_trace(is_event & (correlation < 0))
    joinable = ~lacks_ids[trace] & (correlation >= 0)
    if correlation.max(initial=0) >> ID_BITS:
        correlation = np.unique(correlation, return_inverse=True)[1]
    launch = trace << ID_BITS | correlation * joinable

    order = np.lexsort((columns.start, np.minimum(role, Role.KERNEL), launch))
    order = order[(is_event | joinable)[order]]
    origin = np.zeros(len(role), np.int8)
    times = columns.start, columns.duration, columns.untimed
    rows = Rows(trace, launch, columns.site, role, origin, columns.operator, *times).take(order)

    is_launch_call = role <= Role.FILL_LAUNCH
    has_calls = any_in_trace(is_launch_call & joinable)
    _set_origins(rows, has_calls[rows.trace], columns.is_linked[order])
    _mark_captured_launches(rows)
    return Table(columns.sites, rows, columns.operators, has_calls, lacks_ids & any_in_trace(is_launch_call))


def _with_inferred_ids(columns: Columns, role: Small) -> Ints:
    """Returns the correlation ids, with one inferred for each device event that lacks it while others have one.

    Without an id, the event's launch call would seem to have lost its device record.
    """
    is_event = role >= Role.KERNEL
    damaged = np.flatnonzero(np.bincount(columns.trace[is_event & (columns.correlation < 0)]))
    correlation = columns.correlation.copy() if len(damaged) else columns.correlation
    for trace in damaged.tolist():
        rows = np.arange(*np.searchsorted(columns.trace, [trace, trace + 1]))
        rows = rows[np.argsort(columns.start[rows], kind="stable")]
        events = rows[is_event[rows]]
        known = correlation[events][correlation[events] >= 0]
        if not len(known):
            continue
        is_unanswered = (role[rows] <= Role.FILL_LAUNCH) & (correlation[rows] >= 0) & ~np.isin(correlation[rows], known)
        graphs = set(correlation[rows[role[rows] == Role.GRAPH_LAUNCH]].tolist())
        _infer_ids(columns, correlation, events, rows[is_unanswered].tolist(), graphs)
    return correlation


def _infer_ids(columns: Columns, correlation: Ints, events: Ints, open_calls: list[int], graphs: set[int]) -> None:
    """Gives each event without an id that of the first launch call of its kind that has no event yet.

    The event gets the id of the event before it instead if there is no such call, or if it follows a graph's node and
    ran before that call was made.
    """
    previous = int(correlation[events][correlation[events] >= 0][0])
    for event in events.tolist():
        if correlation[event] < 0:
            kinds = columns.sites[columns.site[event]].call, Role.GRAPH_LAUNCH
            call = next((row for row in open_calls if columns.sites[columns.site[row]].call in kinds), None)
            if call is None or (previous in graphs and columns.start[call] > columns.start[event]):
                correlation[event] = previous
            else:
                correlation[event] = correlation[call]
                open_calls.remove(call)
        previous = int(correlation[event])


def _set_origins(rows: Rows, has_calls: Mask, is_linked: Mask) -> None:
    is_event, first = rows.role >= Role.KERNEL, starts_of_runs(rows.launch)
    launch = np.cumsum(first) - 1
    caller = rows.role[first][launch]
    events = np.bincount(launch[is_event], minlength=len(first))[launch]

    origin = rows.origin
    origin[caller >= Role.KERNEL] = Origin.UNCALLED
    # Events that share the id of an unknown or unrecorded call are a graph too.
    node = has_calls & is_event & ((caller == Role.GRAPH_LAUNCH) | ((caller >= Role.OTHER_CALL) & (events > 1)))
    origin[node] = Origin.NODE
    origin[node & (first | starts_of_runs(is_event))] = Origin.FIRST_NODE

    calls, trace_starts = np.flatnonzero(~is_event), np.flatnonzero(starts_of_runs(rows.trace))
    first_calls = np.append(calls, len(first))[np.searchsorted(calls, trace_starts)]
    for start, stop in zip(trace_starts.tolist(), first_calls.tolist(), strict=True):
        if stop > start and has_calls[start]:
            origin[start:stop][~is_linked[start:stop]] = Origin.EARLY

    origin[~is_event] = Origin.CALL
    origin[first & (events == 0) & (rows.role <= Role.FILL_LAUNCH)] = Origin.GAP


def _mark_captured_launches(rows: Rows) -> None:
    """Marks the launch calls during stream capture, which need no device event.

    A capture may begin before the trace does, or end after it.
    """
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
            origin[origin == Origin.GAP] = Origin.CAPTURED
