"""Some rounds of a file as a trace of their own. It is built anew from the table, so nothing else can leak."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec
import numpy as np

from tracepipe.traces.arrays import Ints
from tracepipe.traces.kineto.events import NO_ID, Args, Event
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Rows, Table

_FIRST_RANGE_ID = 1 << 39
"""Above any correlation id, as a link that repeats one is taken for none."""
_MARGIN_NS = 1000
_ROWS_AT_ONCE = 10_000
_CATEGORIES = {Role.KERNEL: "kernel", Role.COPY: "gpu_memcpy", Role.FILL: "gpu_memset"}


class ShownRound(NamedTuple):
    """`start` and `end` are those of its range. `kind` numbers its counts of operators, and is 0 if it has none."""

    number: int
    start: int
    end: int
    kind: int


class Excerpt(NamedTuple):
    """`round` gives each row its index in `rounds`.

    Only operators that launched work may be named in public. `launchers` holds their sites, and each round gets them
    all, with one more operator that stands for its kind.
    """

    rows: Rows
    round: Ints
    rounds: list[ShownRound]
    on_device: bool
    launchers: list[int]


def write_excerpt(file: BinaryIO, table: Table, excerpt: Excerpt) -> None:
    rows = excerpt.rows
    origin = int(rows.start[~rows.untimed].min(initial=excerpt.rounds[0].start)) - _MARGIN_NS
    encoder = msgspec.json.Encoder()
    file.write(b'{"traceEvents":[\n' + b",\n".join(map(encoder.encode, _ranges(table, excerpt, origin))))

    operator = table.operators.site_of(rows.operator)
    # An event with no call is early unless it links to a host range of its trace.
    is_own = np.isin(rows.origin, (Origin.UNCALLED, Origin.FIRST_NODE, Origin.NODE))
    columns = (
        rows.site,
        rows.correlation if rows.correlation.any() else np.full(len(rows.site), NO_ID),
        np.where(
            operator == NO_OPERATOR,
            np.where(is_own, _FIRST_RANGE_ID, NO_ID),
            _FIRST_RANGE_ID + 1 + excerpt.round * len(table.sites) + operator,
        ),
        np.maximum(rows.start - origin, 0) / 1000,
        np.where(rows.untimed, -1, rows.duration / 1000),
    )
    # A reader trusts a synchronise only for work on the default device, so the excerpt's first device becomes that.
    devices = sorted({table.sites[site].device for site in np.unique(rows.site[rows.role >= Role.KERNEL]).tolist()})
    for first in range(0, len(rows.site), _ROWS_AT_ONCE):
        values = zip(*(column[first : first + _ROWS_AT_ONCE].tolist() for column in columns), strict=True)
        file.write(b",\n" + b",\n".join(encoder.encode(_event(table, devices, *each)) for each in values))
    file.write(b"\n]}\n")


def _ranges(table: Table, excerpt: Excerpt, origin: int) -> Iterator[Event]:
    category, unlinked = (
        "gpu_user_annotation" if excerpt.on_device else "user_annotation",
        Args(operator=_FIRST_RANGE_ID),
    )
    for index, (number, start, end, kind) in enumerate(excerpt.rounds):
        ts = (start - origin) / 1000
        yield Event(category, f"round {number}", "host", 0, ts, (end - start) / 1000, unlinked)
        if kind:
            yield Event("cpu_op", f"operators of kind {kind}", "host", 0, ts, 0)
            for site in excerpt.launchers:
                own_id = Args(operator=_FIRST_RANGE_ID + 1 + index * len(table.sites) + site)
                yield Event("cpu_op", table.sites[site].name, "host", 0, ts, 0, own_id)
    # A last range that launched nothing is taken for unused, and must not be one of the rounds.
    last = excerpt.rounds[-1]
    yield Event(category, f"round {last.number + 1}", "host", 0, (last.end - origin + 1) / 1000, 0, unlinked)


def _event(table: Table, devices: list[int], index: int, correlation: int, link: int, ts: float, dur: float) -> Event:
    site = table.sites[index]
    if site.role < Role.KERNEL:
        args = Args(correlation, link, grid=site.grid, kernel=site.kernel)
        return Event("cuda_runtime", site.name, "host", 0, ts, dur, args)
    args, stream = Args(correlation, link, NO_ID, site.grid, site.graph), None if site.stream < 0 else site.stream
    return Event(_CATEGORIES[site.role], site.name, devices.index(site.device), stream, ts, dur, args)
