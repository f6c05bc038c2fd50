"""The table that every reader fills, whatever the format: a row for each device event and host call."""

from enum import IntEnum
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from tracepipe.traces.arrays import Ints, Mask, Small

ID_BITS = 40
NO_OPERATOR = -1
COUNTED_LAUNCH = "cudaLaunchKernel (by its grid id)"
"""The name of a launch call that left no record, and that only a hole in the count of launches shows."""


class Role(IntEnum):
    """What an event does. Launch calls come first, then other host events, then device events."""

    GRAPH_LAUNCH = 0
    KERNEL_LAUNCH = 1
    COPY_LAUNCH = 2
    FILL_LAUNCH = 3
    BEGIN_CAPTURE = 4
    END_CAPTURE = 5
    DEVICE_SYNC = 6
    OTHER_SYNC = 7
    OTHER_CALL = 8
    OPERATOR = 9
    KERNEL = 10
    COPY = 11
    FILL = 12


class Origin(IntEnum):
    """What joining calls to device events showed of a row."""

    CALLED = 0
    """A device event whose call was recorded."""
    UNCALLED = 1
    """A device event whose call was not."""
    FIRST_NODE = 2
    NODE = 3
    EARLY = 4
    """A device event from before the trace's first call, which no recorded host range launched."""
    GAP = 5
    """A launch call with no device event."""
    CAPTURED = 6
    """A launch call during stream capture, which only adds a node to a graph."""
    CALL = 7
    """Any other call."""


class Site(Struct, frozen=True, gc=False):
    """What the rows of one kernel on one stream, or of one call, have in common.

    `call` is the kind of call that launches a device event. `kernel` is also known for a launch call on ROCm.
    Device 0 is the default device, and `graph` is 0 where the trace has no graph ids. `device` and `stream` are
    numbered anew, and their `_id` fields are as the file has them. `thread` is the one that made a call, and
    `error` is what a launch call returned, where that is known.
    """

    role: Role
    name: str
    call: Role
    kernel: str = ""
    grid: tuple[int, ...] = ()
    graph: int = 0
    device: int = 0
    stream: int = -1
    process: int | str | None = None
    device_id: int | None = None
    stream_id: int | None = None
    thread: int = -1
    error: int = 0


class Operators(Struct):
    """A row for each host operator, ordered by trace."""

    trace: Ints
    site: Ints
    start: Ints

    def site_of(self, operator: Ints) -> Ints:
        """The sites of these rows. NO_OPERATOR stays as it is."""
        return np.append(self.site, NO_OPERATOR)[operator]


class Columns(Struct, kw_only=True):
    """What a reader returns: rows ordered by trace only, with times in nanoseconds.

    `correlation` joins a call to its device events, and is negative where the file has none. `operator` is the row
    of the operator that launched it, and `is_linked` says whether any recorded host range did.
    """

    sites: list[Site]
    operators: Operators
    trace: Ints
    site: Ints
    correlation: Ints
    operator: Ints
    is_linked: Mask
    start: Ints
    duration: Ints
    untimed: Mask


class Rows(Struct):
    """Columns in launch order. `launch` is the same for a call and its events, and the call comes first."""

    trace: Ints
    launch: Ints
    site: Ints
    role: Small
    origin: Small
    operator: Ints
    start: Ints
    duration: Ints
    untimed: Mask

    @property
    def correlation(self) -> Ints:
        """0 in a trace whose events have no ids."""
        return self.launch & (1 << ID_BITS) - 1

    def take(self, selection: NDArray[Any] | slice) -> Self:
        return type(self)(*(column[selection] for column in structs.astuple(self)))


class Table(Struct):
    """`has_calls` says of each trace whether launch calls can speak for it, and `lacks_ids` why some cannot."""

    sites: list[Site]
    rows: Rows
    operators: Operators
    has_calls: Mask
    lacks_ids: Mask


def streams_of(table: Table) -> Ints:
    """A number for each row's stream that no other trace shares. It is negative if the row has no stream."""
    stream = np.array([site.stream for site in table.sites], np.int64)[table.rows.site]
    streams = table.rows.trace * len(table.sites)
    streams += stream
    return np.subtract(-1, table.rows.trace, out=streams, where=stream < 0)
