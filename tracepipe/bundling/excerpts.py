"""One round as a trace of its own. It is built anew from the table, so nothing else of the original can leak."""

from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import numpy as np

from tracepipe.traces.categories import Role
from tracepipe.traces.events import NO_ID, Args, Event
from tracepipe.traces.table import Origin, Rows, Site

_MARKER_ID = 1 << 61
_MARGIN_NS = 1000
_ROWS_AT_ONCE = 10_000


def write_round(file: BinaryIO, rows: Rows, sites: list[Site], number: int) -> None:
    """`rows` are the round's events and calls, in launch order."""
    is_event = rows.role >= Role.KERNEL
    rows = rows.take((rows.origin != Origin.CALL) | np.isin(rows.launch, rows.launch[is_event]))
    starts = rows.start[~rows.untimed]
    rows.start = np.maximum(rows.start - (starts.min() if len(starts) else 0), 0) + _MARGIN_NS
    end = int((rows.start + rows.duration).max(initial=0)) + _MARGIN_NS
    marker = Event("user_annotation", f"round {number}", "host", 0, 0, end / 1000, Args(operator=_MARKER_ID))

    encoder = msgspec.json.Encoder()
    file.write(b'{"traceEvents":[\n' + encoder.encode(marker))
    has_ids = bool(rows.correlation.any())
    for first in range(0, len(rows.site), _ROWS_AT_ONCE):
        events = _events(rows.take(slice(first, first + _ROWS_AT_ONCE)), sites, has_ids)
        file.write(b",\n" + b",\n".join(map(encoder.encode, events)))
    file.write(b"\n]}\n")


def _events(rows: Rows, sites: list[Site], has_ids: bool) -> Iterator[Event]:
    columns = (
        rows.site,
        rows.correlation if has_ids else np.full(len(rows.site), NO_ID),
        # An event with no call is spill-over unless it names a host range of its trace.
        np.where(
            (rows.origin == Origin.ORPHAN) | (rows.origin == Origin.FIRST_NODE) | (rows.origin == Origin.NODE),
            _MARKER_ID,
            NO_ID,
        ),
        rows.start / 1000,
        np.where(rows.untimed, -1, rows.duration / 1000),
    )
    for index, correlation, operator, ts, dur in zip(*(column.tolist() for column in columns), strict=True):
        site = sites[index]
        if site.role >= Role.KERNEL:
            args = Args(correlation, operator, NO_ID, site.grid, site.graph)
            yield Event(
                _category(site), site.name, site.device, None if site.stream < 0 else site.stream, ts, dur, args
            )
        else:
            yield Event(
                "cuda_runtime",
                site.name,
                "host",
                0,
                ts,
                dur,
                Args(correlation, grid=site.grid, kernel=site.kernel),
            )


def _category(site: Site) -> str:
    if site.role is Role.KERNEL:
        return "kernel"
    return "gpu_memset" if site.name.startswith("Memset") else "gpu_memcpy"
