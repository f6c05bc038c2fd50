"""Finds the work of other threads: those that the recorder noted as already running when a round began."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tracepipe.traces.arrays import Ints, Mask
from tracepipe.traces.table import NO_OPERATOR, Origin, Rows, Table
from tracepipe.traces.trace import Trace


class ThreadRows(NamedTuple):
    """Selects the rows of other threads that are `counted` in the time, and those that are `left_out` of it."""

    counted: Mask
    left_out: Mask


def find_other_threads(table: Table, traces: Sequence[Trace], series_edges: list[int]) -> ThreadRows:
    """Decides which work of other threads is counted. Work that recurs in every round is, and the rest is not.

    The traces between two neighbouring `series_edges` are the rounds of one benchmark.
    """
    rows = table.rows
    found = ThreadRows(np.zeros(len(rows.site), bool), np.zeros(len(rows.site), bool))
    if not any(each.metadata.other_threads for each in traces):
        return found
    threads = np.array([site.thread for site in table.sites], np.int64)
    names = np.unique([site.name for site in table.sites], return_inverse=True)[1]
    for first, stop in pairwise(series_edges):
        span = slice(*np.searchsorted(rows.trace, [first, stop]))
        own = rows.take(span)
        caller = np.searchsorted(own.launch, own.launch)  # a launch's call comes first among its rows
        thread, round_ = threads[own.site[caller]], own.trace - first
        is_other = np.zeros(len(thread), bool)
        for trace, (start, end) in zip(traces[first:stop], pairwise(_edges(round_, stop - first)), strict=True):
            is_other[start:end] = np.isin(thread[start:end], trace.metadata.other_threads)
        is_other &= own.operator[caller] == NO_OPERATOR
        if is_other.any():
            is_steady = _is_steady(own, is_other, thread, names[own.site], round_, stop - first)[_last_rows(own)]
            is_work = own.origin <= Origin.GAP
            # If the benchmark's own threads launched nothing, some of this work must be the benchmark's.
            has_own_work = bool((is_work & ~is_other).any())
            found.counted[span] = is_other & is_steady & has_own_work
            found.left_out[span] = is_other & ~is_steady & (has_own_work or (is_work & is_steady).any())
    return found


def _is_steady(rows: Rows, is_other: Mask, thread: Ints, name: Ints, round_: Ints, rounds: int) -> Mask:
    """Selects the launches that recur equally often in every round.

    A thread pool that works for the benchmark launches like that, and an unrelated thread seldom does. The work may
    move to another worker, or pick another kernel, so it is enough if either the thread or the kernel has the same
    count in each round.
    """
    is_launch, is_gap = is_other & (rows.origin <= Origin.GAP), is_other & (rows.origin == Origin.GAP)

    def has_as_many(group: Ints, unknown: Ints) -> Mask:
        groups, index = np.unique(group[is_launch], return_inverse=True)
        counts = np.bincount(index * rounds + round_[is_launch], minlength=len(groups) * rounds).reshape(-1, rounds)
        return np.isin(group, groups[(counts + unknown).min(axis=1) >= counts.max(axis=1)])

    gaps = np.bincount(round_[is_gap], minlength=rounds)
    is_steady = has_as_many(thread, np.zeros(rounds, np.int64)) | has_as_many(name, gaps)
    # A gap has no kernel name to count by. It may be lost steady work if its round has less of that than another.
    steady_launches = np.bincount(round_[is_launch & is_steady], minlength=rounds)
    with_gaps: Mask = is_steady | (is_gap & (steady_launches < steady_launches.max())[round_])
    return with_gaps


def _edges(round_: Ints, rounds: int) -> list[int]:
    edges: list[int] = np.searchsorted(round_, np.arange(rounds + 1)).tolist()
    return edges


def _last_rows(rows: Rows) -> Ints:
    """Returns, for each row, the last row of its launch, so that a call is treated like its device events."""
    return np.searchsorted(rows.launch, rows.launch, side="right") - 1
