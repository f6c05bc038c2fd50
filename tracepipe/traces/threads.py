"""Finds the work of threads that, by the recorder's note, were running before a round began."""

from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from tracepipe.traces.arrays import Mask
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Table
from tracepipe.traces.trace import Trace


class ThreadRows(NamedTuple):
    """The rows that such threads `launched`, and those of them that are `left_out` of the rounds."""

    launched: Mask
    left_out: Mask


def find_other_threads(table: Table, traces: Sequence[Trace], series_edges: list[int]) -> ThreadRows:
    """The traces between two `series_edges` are of one benchmark.

    A pool that the benchmark feeds launches the same in every round, and an unrelated thread seldom does. If the
    benchmark's own threads launched nothing, the work cannot be another's.
    """
    rows = table.rows
    others, left_out = np.zeros(len(rows.site), bool), np.zeros(len(rows.site), bool)
    if not any(each.metadata.other_threads for each in traces):
        return ThreadRows(others, left_out)
    threads = np.array([site.thread for site in table.sites], np.int64)
    for siblings in starmap(range, pairwise(series_edges)):
        edges = np.searchsorted(rows.trace, [*siblings, siblings.stop]).tolist()
        launched = set()
        for index, start, stop in zip(siblings, edges[:-1], edges[1:], strict=True):
            own = rows.take(slice(start, stop))
            is_their_call = np.isin(threads[own.site], traces[index].metadata.other_threads) & (own.role < Role.KERNEL)
            others[start:stop] = np.isin(own.launch, own.launch[is_their_call & (own.operator == NO_OPERATOR)])
            launched.add(np.sort(own.site[others[start:stop] & (own.origin <= Origin.GAP)]).tobytes())
        span = slice(edges[0], edges[-1])
        if not (~others[span] & (rows.origin[span] <= Origin.GAP)).any():
            others[span] = False
        left_out[span] = others[span] & (len(launched) > 1)
    return ThreadRows(others, left_out)
