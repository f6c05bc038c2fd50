"""Measures each device-wide synchronise against the work that it waited for.

The device's clock can be off from the host's by milliseconds, so durations are more reliable than timestamps.
"""

import numpy as np
from msgspec import Struct

from tracepipe.traces.arrays import Ints, Mask, maxima, starts_of_runs
from tracepipe.traces.table import Role, Table

_NEVER = 1 << 62


class Syncs(Struct):
    """Columns with an item for each synchronise that had launches to wait for.

    `call`, `first_event` and `last_event` are rows of the table.
    """

    call: Ints
    first_event: Ints
    last_event: Ints
    slack: Ints
    """The host's time from the first launch call to the return, minus the span of that work on the device."""
    wait: Ints
    """How long the call went on after the work had ended. It is negative if the work seems to end after the call."""


class Overruns(Struct):
    """The events that make the device's span longer than the host's, which cannot really happen.

    `event` and `sync` are rows of the table. `excess` is by how much the device's span exceeds `host_span`.
    """

    event: Ints
    sync: Ints
    excess: Ints
    host_span: Ints


def measure_syncs(table: Table, is_ranked: Mask) -> tuple[Syncs, Overruns]:
    """Measures all synchronises of the table. `is_ranked` says of each trace whether it states a rank."""
    rows = table.rows
    is_event, end = rows.role >= Role.KERNEL, rows.start + rows.duration
    is_sync = (rows.role == Role.DEVICE_SYNC) & _waits_for_the_work(table, is_ranked)[rows.trace] & ~rows.untimed
    opens = starts_of_runs(rows.trace) | np.roll(is_sync, 1)
    stretch, starts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    calls = np.append(starts[1:], len(opens))[: len(starts)] - 1

    def latest(values: Ints, selected: Mask) -> Ints:
        return np.maximum.reduceat(np.where(selected, values, -_NEVER), starts)

    first = starts_of_runs(rows.launch)
    caller = np.flatnonzero(first)[np.cumsum(first) - 1]
    is_launch_call = (rows.role <= Role.FILL_LAUNCH) & ~rows.untimed
    # Another thread's launch may still have been on its way when the synchronise began.
    is_awaited = is_event & ~rows.untimed & ~(is_launch_call[caller] & (end[caller] > rows.start[calls][stretch]))
    host_start = -latest(-rows.start, is_launch_call)
    device_start = -latest(-rows.start, is_awaited & is_launch_call[caller])
    is_measured = is_sync[calls] & (device_start < _NEVER)

    device_end = np.where(is_measured, latest(end, is_event & ~rows.untimed), 0)
    host_span = np.where(is_measured, end[calls] - host_start, 0)
    slack = host_span - (device_end - device_start)
    wait = end[calls] - np.maximum(device_end, rows.start[calls])
    index = np.arange(len(opens))
    columns = calls, -latest(-index, is_event), latest(index, is_event), slack, np.minimum(wait, np.maximum(slack, 0))

    deadline = np.where(is_measured, device_start + host_span, _NEVER)[stretch]
    late = np.flatnonzero(is_awaited & (end > deadline))
    overruns = Overruns(late, calls[stretch[late]], end[late] - deadline[late], host_span[stretch[late]])
    return Syncs(*(column[is_measured] for column in columns)), overruns


def _waits_for_the_work(table: Table, is_ranked: Mask) -> Mask:
    """Returns, for each trace, whether a synchronise is known to wait for all of its work.

    A synchronise waits for the current device only, and a trace does not say which that is. It is known if all work ran
    on the default device, or on the one device of a rank.
    """
    events = table.rows.role >= Role.KERNEL
    trace = table.rows.trace[events]
    device = np.array([site.device for site in table.sites], np.int64)[table.rows.site[events]]
    highest, lowest = maxima(trace, device, len(is_ranked)), -maxima(trace, -device, len(is_ranked), -_NEVER)
    known: Mask = (highest == 0) | (is_ranked & (highest == lowest))
    return known
