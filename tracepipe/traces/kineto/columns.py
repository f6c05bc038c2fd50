"""Turns what was collected of Kineto's events into the columns of the table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tracepipe.names import demangled
from tracepipe.traces.arrays import Ints, Mask, nanoseconds
from tracepipe.traces.calls import call_role, launching_call
from tracepipe.traces.kineto.categories import DEVICE_CATEGORIES
from tracepipe.traces.kineto.collector import (
    NO_RANGE,
    OPERATOR,
    ROW,
    KinetoTrace,
    OperatorKey,
    RowKey,
    SiteIndex,
    unpacked,
)
from tracepipe.traces.table import ID_BITS, LONGEST_EVENT_NS, NO_OPERATOR, Columns, Operators, Role, Site

_LONGEST_US = LONGEST_EVENT_NS / 1000
_LATEST_US = 9e15


def read_columns(traces: Sequence[KinetoTrace], index: SiteIndex) -> Columns:
    rows = unpacked((packed for each in traces for packed in each.packed_rows), ROW)
    host = unpacked((packed for each in traces for packed in each.packed_operators), OPERATOR)
    trace = np.repeat(np.arange(len(traces)), [each.rows for each in traces])
    operator_counts = [sum(map(len, each.packed_operators)) // OPERATOR.itemsize for each in traces]
    operators = Operators(np.repeat(np.arange(len(traces)), operator_counts), host["site"].copy(), _starts(host["ts"]))
    # The packed rows are freed, or they would be in memory twice.
    for each in traces:
        each.packed_rows, each.packed_operators = [], []
    correlation, link, ts, dur = rows["correlation"].copy(), rows["link"], rows["ts"], rows["dur"]
    has_duration = (dur >= 0) & (dur < _LONGEST_US)

    # Some Kineto versions repeat the correlation id where there is no range to link to.
    first_range_id = np.array([each.first_range_id for each in traces], np.int64)
    np.minimum.at(first_range_id, operators.trace, np.where(host["id"] > 0, host["id"], NO_RANGE))
    is_linked = (link >= first_range_id[trace]) & (link != correlation)
    return Columns(
        sites=_describe_sites(index),
        operators=operators,
        trace=trace,
        site=rows["site"].copy(),
        correlation=correlation,
        operator=_linked_operators(trace, link, is_linked, operators, host["id"]),
        is_linked=is_linked,
        start=_starts(ts),
        duration=nanoseconds(np.where(has_duration, dur, 0)),
        untimed=~((np.abs(ts) < _LATEST_US) & has_duration) | ((ts == 0) & (dur == 0)),
    )


def _starts(ts: NDArray[np.float64]) -> Ints:
    return nanoseconds(np.where(np.abs(ts) < _LATEST_US, ts, 0))


def _linked_operators(trace: Ints, link: Ints, is_linked: Mask, operators: Operators, operator_ids: Ints) -> Ints:
    """Returns the operator that each row links to, or NO_OPERATOR. Ids are unique only within one trace."""
    if not len(operator_ids):
        return np.full(len(link), NO_OPERATOR)
    id_mask = (1 << ID_BITS) - 1
    known, wanted = operators.trace << ID_BITS | operator_ids & id_mask, trace << ID_BITS | link & id_mask
    order = np.argsort(known, kind="stable")
    nearest = order[np.minimum(np.searchsorted(known[order], wanted), len(known) - 1)]
    return np.where(is_linked & (known[nearest] == wanted), nearest, NO_OPERATOR)


def _describe_sites(index: SiteIndex) -> list[Site]:
    devices: dict[object, int] = {0: 0}
    streams: dict[object, int] = {}

    def describe(key: OperatorKey | RowKey) -> Site:
        if len(key) == 3:
            return Site(Role.OPERATOR, key[1], Role.OTHER_CALL)
        category, name, pid, tid, grid, graph, kernel = key
        grid = () if isinstance(grid, str) else grid
        role = DEVICE_CATEGORIES.get(category)
        if role is None:
            thread = abs(tid) if isinstance(tid, int) and abs(tid) >> 63 == 0 else -1
            return Site(call_role(name), name, call_role(name), demangled(kernel), grid, process=pid, thread=thread)
        name = demangled(name) or "unknown"
        device = devices.setdefault(pid, len(devices))
        stream = -1 if tid is None else streams.setdefault((pid, tid), len(streams))
        device_id, stream_id = (each if isinstance(each, int) and abs(each) >> 63 == 0 else None for each in (pid, tid))
        return Site(
            role, name, launching_call(role, name), name, grid, graph, device, stream, None, device_id, stream_id
        )

    return [describe(key) for key in index]
