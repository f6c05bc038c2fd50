"""Splits a file into which several processes' traces were merged. Each process is a rank."""

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from tracepipe.names import natural_order
from tracepipe.traces.arrays import Ints, Mask
from tracepipe.traces.kineto.categories import DEVICE_CATEGORIES
from tracepipe.traces.kineto.collector import OPERATOR_COLUMNS, ROW_COLUMNS, KinetoTrace

_NONE = -1


def split_by_process(trace: KinetoTrace) -> list[KinetoTrace]:
    """The ranks are numbered in the order of their pids, which merging tools raise from rank to rank."""
    launchers = trace.sites.launchers
    if len(trace.sites.launching_pids) < 2:
        return [trace]
    pids = sorted({launchers[site] for site in set(trace.site) if site in launchers}, key=natural_order)
    if len(pids) < 2:
        return [trace]
    ranks = {pid: rank for rank, pid in enumerate(pids)}
    keys = list(trace.sites)
    site_pids = [str(key[2]) for key in keys]
    site_ranks = np.array([ranks.get(pid, _NONE) for pid in site_pids])
    site = np.asarray(trace.site)
    is_event = np.array([key[0] in DEVICE_CATEGORIES for key in keys], bool)[site]
    rank = site_ranks[site]
    rank[is_event] = _ranks_of_events(np.asarray(trace.correlation), rank, is_event)
    _agree_by_device(rank, is_event, np.array(site_pids)[site], pids)

    parts = []
    for number, pid in enumerate(pids):
        part = KinetoTrace(trace.sites, trace.marker)
        own_operators = site_ranks[np.asarray(trace.operator_site)] == number
        for columns, selected in ((ROW_COLUMNS, rank == number), (OPERATOR_COLUMNS, own_operators)):
            for column in columns:
                getattr(part, column).frombytes(np.asarray(getattr(trace, column))[selected].tobytes())
        part.markers = [each for each in trace.markers if str(each.process) == pid]
        part.first_range_id = min(filter(lambda each: each > 0, part.operator_id), default=trace.first_range_id)
        part.damage, part.metadata = trace.damage, structs.replace(trace.metadata, rank=number, world_size=None)
        parts.append(part)
    return parts


def _ranks_of_events(correlation: Ints, rank: Ints, is_event: Mask) -> Ints:
    """That of the one call with its id, or else that of the call nearest to it in the file."""
    calls, events = np.flatnonzero(~is_event & (rank != _NONE)), np.flatnonzero(is_event)
    after = np.minimum(np.searchsorted(calls, events), len(calls) - 1)
    before = np.maximum(after - 1, 0)
    nearest = calls[np.where(events - calls[before] <= np.abs(calls[after] - events), before, after)]
    by_id = calls[np.argsort(correlation[calls], kind="stable")]
    first, stop = (np.searchsorted(correlation[by_id], correlation[events], side) for side in ("left", "right"))
    ranks: Ints = rank[np.where(stop - first == 1, by_id[np.minimum(first, len(calls) - 1)], nearest)]
    return ranks


def _agree_by_device(rank: Ints, is_event: Mask, row_pids: NDArray[np.str_], pids: list[str]) -> None:
    """Where each process has devices of its own, all events of a device are of one: that of its label, or of most."""
    from rapidfuzz.distance import Prefix

    devices = np.unique(row_pids[is_event]).tolist()
    for device in devices if len(devices) >= len(pids) else ():
        own = is_event & (row_pids == device)
        shared = [0 if device.isdecimal() else Prefix.similarity(device, pid) for pid in pids]
        rank[own] = np.argmax(shared if shared.count(max(shared)) == 1 else np.bincount(rank[own]))
