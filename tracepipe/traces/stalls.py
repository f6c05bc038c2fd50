"""Finds the kernels whose recorded duration is impossible, as it encloses the next launches on their stream."""

import numpy as np

from tracepipe.traces.arrays import Mask
from tracepipe.traces.table import Role, Table, streams_of

ENCLOSED_LAUNCHES = 3
"""With programmatic dependent launch a kernel may overlap the next one or two, but it cannot outlast three."""


def find_stalls(table: Table) -> Mask:
    rows, lane = table.rows, streams_of(table)
    order = np.flatnonzero((lane >= 0) & ~rows.untimed)
    order = order[np.argsort(lane[order], kind="stable")]
    lane, start = lane[order], rows.start[order]
    end = start + rows.duration[order]
    suspects = np.flatnonzero(end[ENCLOSED_LAUNCHES:] < end[:-ENCLOSED_LAUNCHES])
    for step in range(1, ENCLOSED_LAUNCHES + 1):
        later = suspects + step
        suspects = suspects[
            (lane[later] == lane[suspects]) & (start[later] >= start[suspects]) & (end[later] < end[suspects])
        ]
    stalled = np.zeros(len(rows.site), bool)
    stalled[order[suspects]] = rows.role[order[suspects]] == Role.KERNEL
    return stalled
