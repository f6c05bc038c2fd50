"""Splits a file into which several processes' traces were merged. Each process is a rank."""

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from tracepipe.names import natural_order
from tracepipe.traces.arrays import Ints, Mask, starts_of_runs
from tracepipe.traces.kineto.categories import DEVICE_CATEGORIES
from tracepipe.traces.kineto.collector import NO_RANGE, OPERATOR, ROW, KinetoTrace, unpacked

_NONE = -1
_AMBIGUOUS = (
    "it merges several processes, and nothing shows which of them each device event belongs to; "
    "analyse each process's own file"
)


def split_by_process(trace: KinetoTrace) -> list[KinetoTrace]:
    """Returns a trace for each process. Ranks follow the order of the pids, as merging tools assign them so."""
    launchers = trace.sites.launchers
    if len(trace.sites.launching_pids) < 2:
        return [trace]
    rows = unpacked(trace.packed_rows, ROW)
    pids = sorted({launchers[site] for site in set(rows["site"].tolist()) if site in launchers}, key=natural_order)
    if len(pids) < 2:
        return [trace]
    ranks = {pid: rank for rank, pid in enumerate(pids)}
    keys = list(trace.sites)
    site_pids = [str(key[2]) for key in keys]
    site_ranks = np.array([ranks.get(pid, _NONE) for pid in site_pids])
    site = rows["site"]
    is_event = np.array([key[0] in DEVICE_CATEGORIES for key in keys], bool)[site]
    rank = site_ranks[site]
    correlation, row_pids = rows["correlation"], np.array(site_pids)[site]
    rank[is_event] = _by_id(correlation, rank, is_event)
    _by_place(correlation, rank, is_event, len(pids))
    _by_device(rank, is_event, row_pids, pids)
    unplaced = is_event & (rank == _NONE)
    if np.isin(correlation[unplaced], correlation[~is_event]).any():
        trace.add_damage(0, _AMBIGUOUS, serious=True)
    # An event whose call was not recorded goes with the row before it.
    placed = np.flatnonzero(rank != _NONE)
    rank[unplaced] = rank[placed[np.maximum(np.searchsorted(placed, np.flatnonzero(unplaced)) - 1, 0)]]

    parts, operators = [], unpacked(trace.packed_operators, OPERATOR)
    for number, pid in enumerate(pids):
        part = KinetoTrace(trace.sites, trace.marker)
        part.packed_rows = [rows[rank == number].tobytes()]
        part.packed_operators = (
            [own.tobytes()] if len(own := operators[site_ranks[operators["site"]] == number]) else []
        )
        part.markers = [each for each in trace.markers if str(each.process) == pid]
        part.first_range_id = NO_RANGE if (own["id"] > 0).any() else trace.first_range_id
        part.damage, part.metadata = trace.damage, structs.replace(trace.metadata, rank=number, world_size=None)
        parts.append(part)
    return parts


def _by_id(correlation: Ints, rank: Ints, is_event: Mask) -> Ints:
    """Returns, for each device event, the rank of the call with its id, if there is exactly one such call."""
    calls = np.flatnonzero(~is_event & (rank != _NONE))
    calls = calls[np.argsort(correlation[calls], kind="stable")]
    first, stop = (np.searchsorted(correlation[calls], correlation[is_event], side) for side in ("left", "right"))
    return np.where(stop - first == 1, rank[calls[np.minimum(first, len(calls) - 1)]], _NONE)


def _by_place(correlation: Ints, rank: Ints, is_event: Mask, processes: int) -> None:
    """Gives the remaining events a rank by their position, if the traces were written one after another.

    The next trace begins where the correlation ids drop the most.
    """
    calls = np.flatnonzero(~is_event & (rank != _NONE))
    firsts = np.flatnonzero(starts_of_runs(rank[calls]))
    if len(firsts) > processes:
        return
    starts = []
    for last, first in zip(calls[firsts[1:] - 1].tolist(), calls[firsts[1:]].tolist(), strict=True):
        steps = np.diff(correlation[last : first + 1])
        falls = np.flatnonzero(steps == steps.min())
        starts.append(last + 1 + falls[0 if is_event[0] else -1])
    unknown = np.flatnonzero(is_event & (rank == _NONE))
    rank[unknown] = rank[calls[firsts]][np.searchsorted(starts, unknown, side="right")]


def _by_device(rank: Ints, is_event: Mask, row_pids: NDArray[np.str_], pids: list[str]) -> None:
    """Gives all events of a device the same rank, if there are at least as many devices as processes.

    The rank is that of the process whose label starts like the device's. Failing that, it is the rank that most of the
    device's events already have, or else the device's index in sorted order.
    """
    from rapidfuzz.distance import Prefix

    devices = sorted(np.unique(row_pids[is_event]).tolist(), key=natural_order)
    for place, device in enumerate(devices if len(devices) >= len(pids) else ()):
        own = is_event & (row_pids == device)
        shared = [0 if device.isdecimal() else Prefix.similarity(device, pid) for pid in pids]
        if shared.count(max(shared)) == 1:
            rank[own] = np.argmax(shared)
        elif len(known := rank[own & (rank != _NONE)]):
            rank[own] = np.argmax(np.bincount(known))
        elif len(devices) == len(pids):
            rank[own] = place
