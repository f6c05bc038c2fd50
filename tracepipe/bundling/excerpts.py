"""Writes some rounds of a file as a trace of their own.

The trace is built anew from the table of events, so nothing else in the original file can leak into it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tracepipe.bundling.rows import ChosenRows
from tracepipe.traces.arrays import Ints
from tracepipe.traces.kineto.events import NO_ID, Args, Event
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Table

_FIRST_RANGE_ID = 1 << 39
"""Larger than any correlation id, because the reader ignores a link to a range whose id is also a correlation id."""
_MARGIN_NS = 1000
_ROWS_AT_ONCE = 10_000
"""A long trace is encoded in pieces of this size, as events take far more memory as objects than as JSON."""
_CATEGORIES = {Role.KERNEL: "kernel", Role.COPY: "gpu_memcpy", Role.FILL: "gpu_memset"}
_ENCODER = msgspec.json.Encoder()


class ShownRound(NamedTuple):
    """A round's number, and the start and end of the range that marks it.

    Rounds that ran the same host operators have the same `kind`. It is 0 for a round that ran none.
    """

    number: int
    start: int
    end: int
    kind: int


class Excerpt(NamedTuple):
    """The rounds of one trace in a bundle. If `on_device`, their ranges are on the device's timeline.

    Only operators that launched work may be named in public, and `launchers` holds their sites. Every round gets all
    of them, and one made-up operator that stands for the round's kind.
    """

    rounds: list[ShownRound]
    on_device: bool
    launchers: list[int]


def encode_excerpts(table: Table, chosen: ChosenRows, excerpts: Sequence[Excerpt]) -> Iterator[list[bytes]]:
    """The JSON of each excerpt, in pieces. The arrays are worked out for all at once, as most excerpts are tiny."""
    rows, timed = chosen.rows, ~chosen.rows.untimed
    time_zero = np.array([each.rounds[0].start for each in excerpts], np.int64)
    np.minimum.at(time_zero, chosen.excerpt[timed], rows.start[timed])
    time_zero -= _MARGIN_NS
    has_ids = np.isin(chosen.excerpt, chosen.excerpt[rows.correlation != 0])
    columns = (
        rows.site,
        _renumbered_devices(table, chosen),
        np.where(has_ids, rows.correlation, NO_ID),
        _range_ids(table, chosen),
        np.maximum(rows.start - time_zero[chosen.excerpt], 0) / 1000,
        np.where(rows.untimed, -1, rows.duration / 1000),
    )
    fields = {site: _fields_of(table, site) for site in np.unique(rows.site).tolist()}

    def pieces(excerpt: Excerpt, zero: int, first: int, stop: int) -> Iterator[bytes]:
        yield b'{"traceEvents":[\n' + _encoded(list(_ranges(table, excerpt, zero)))
        for start in range(first, stop, _ROWS_AT_ONCE):
            span = slice(start, min(stop, start + _ROWS_AT_ONCE))
            sites, devices, correlations, links, starts, durations = (column[span].tolist() for column in columns)
            categories, names, streams, grids, graphs, kernels = zip(*map(fields.__getitem__, sites), strict=True)
            args = map(Args, correlations, links, repeat(NO_ID), grids, graphs, kernels)
            yield b",\n" + _encoded(list(map(Event, categories, names, devices, streams, starts, durations, args)))
        yield b"\n]}\n"

    for excerpt, zero, (first, stop) in zip(excerpts, time_zero.tolist(), pairwise(chosen.edges), strict=True):
        yield list(pieces(excerpt, zero, first, stop))


def _encoded(events: list[Event]) -> bytes:
    return _ENCODER.encode_lines(events)[:-1].replace(b"\n", b",\n")


def _fields_of(table: Table, index: int) -> tuple[str, str, int | None, tuple[int, ...], int, str]:
    """The category, name, thread or stream, grid, graph id and launched kernel of a site's events."""
    site = table.sites[index]
    if site.role < Role.KERNEL:
        return "cuda_runtime", site.name, 0, site.grid, 0, site.kernel
    return _CATEGORIES[site.role], site.name, None if site.stream < 0 else site.stream, site.grid, site.graph, ""


def _renumbered_devices(table: Table, chosen: ChosenRows) -> NDArray[np.object_]:
    """Each row's `pid`. The reader trusts a synchronise only for device 0, so each excerpt numbers its own from 0."""
    on_device = chosen.rows.role >= Role.KERNEL
    device = np.array([site.device for site in table.sites], np.int64)[chosen.rows.site[on_device]]
    excerpt = chosen.excerpt[on_device]
    keys = excerpt * len(table.sites) + np.unique(device, return_inverse=True)[1]
    distinct = np.unique(keys)
    pids = np.full(len(on_device), "host", object)
    pids[on_device] = np.searchsorted(distinct, keys) - np.searchsorted(distinct, excerpt * len(table.sites))
    return pids


def _range_ids(table: Table, chosen: ChosenRows) -> Ints:
    """The id of the host range that launched each row.

    The reader takes an event with neither a call nor such a range for one that was launched before the trace began.
    So events that were not are linked to their round's range, if no operator launched them.
    """
    operator = table.operators.site_of(chosen.rows.operator)
    is_launched_in_round = np.isin(chosen.rows.origin, (Origin.UNCALLED, Origin.FIRST_NODE, Origin.NODE))
    return np.where(
        operator == NO_OPERATOR,
        np.where(is_launched_in_round, _FIRST_RANGE_ID, NO_ID),
        _FIRST_RANGE_ID + 1 + chosen.round * len(table.sites) + operator,
    )


def _ranges(table: Table, excerpt: Excerpt, time_zero: int) -> Iterator[Event]:
    """The host events of an excerpt: a range that marks each round, and the round's operators."""
    category = "gpu_user_annotation" if excerpt.on_device else "user_annotation"
    range_id = Args(operator=_FIRST_RANGE_ID)
    for index, (number, start, end, kind) in enumerate(excerpt.rounds):
        ts = (start - time_zero) / 1000
        yield Event(category, f"round {number}", "host", 0, ts, (end - start) / 1000, range_id)
        if kind:
            yield Event("cpu_op", f"operators of kind {kind}", "host", 0, ts, 0)
            for site in excerpt.launchers:
                operator_id = Args(operator=_FIRST_RANGE_ID + 1 + index * len(table.sites) + site)
                yield Event("cpu_op", table.sites[site].name, "host", 0, ts, 0, operator_id)
    # The reader drops a last range that launched nothing. This spare one keeps an empty round from being dropped.
    last = excerpt.rounds[-1]
    yield Event(category, f"round {last.number + 1}", "host", 0, (last.end - time_zero + 1) / 1000, 0, range_id)
