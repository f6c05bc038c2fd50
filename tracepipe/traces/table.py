"""The table that every reader fills, whatever the format: a row for each device event and host call."""

from enum import IntEnum
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from tracepipe.traces.arrays import Ints, Mask, Small

ID_BITS = 40
NO_OPERATOR = -1
LONGEST_EVENT_NS = 24 * 3600 * 10**9
"""An event that claims to last a day or more is treated as having no duration."""
COUNTED_LAUNCH = "cudaLaunchKernel (by its grid id)"
"""The name for a launch call that left no record, and that only a hole in Nsight Systems' grid ids shows."""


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
    """How a row relates to the others, once launch calls have been joined to device events."""

    CALLED = 0
    """A device event whose call was recorded."""
    UNCALLED = 1
    """A device event whose call was not recorded."""
    FIRST_NODE = 2
    """The first device event of a graph's replay."""
    NODE = 3
    """A later device event of a graph's replay."""
    EARLY = 4
    """A device event from before the trace's first call, which no recorded host range launched."""
    GAP = 5
    """A launch call with no device event."""
    CAPTURED = 6
    """A launch call during stream capture, which only adds a node to a graph."""
    CALL = 7
    """Any other call."""


class Site(Struct, frozen=True, gc=False):
    """What many rows have in common: one kernel with one grid on one stream, one call, or one operator.

    Rows refer to their site by index, so that these fields are stored only once.
    """

    role: Role
    name: str
    call: Role
    """For a device event, the kind of call that launches it. For a call, its own role."""
    kernel: str = ""
    """The name of the device event. On ROCm, a launch call also names its kernel."""
    grid: tuple[int, ...] = ()
    graph: int = 0
    """The id of the event's graph, or 0 if it has none."""
    device: int = 0
    """The reader's own number for the device. The default device is 0."""
    stream: int = -1
    """The reader's own number for the stream, or -1."""
    process: int | str | None = None
    device_id: int | None = None
    """The device as the file numbers it."""
    stream_id: int | None = None
    """The stream as the file numbers it."""
    thread: int = -1
    """The thread that made a call, or -1."""
    error: int = 0
    """The error code that a launch call returned, or 0 if it succeeded or that is unknown."""


class Operators(Struct):
    """A row for each host operator, ordered by trace."""

    trace: Ints
    site: Ints
    start: Ints

    def site_of(self, operator: Ints) -> Ints:
        """Returns the site of each of these operators. NO_OPERATOR stays as it is."""
        return np.append(self.site, NO_OPERATOR)[operator]


class Columns(Struct, kw_only=True):
    """What a reader returns: a row for each device event and call, ordered by trace only. Times are nanoseconds."""

    sites: list[Site]
    operators: Operators
    trace: Ints
    site: Ints
    correlation: Ints
    """The id that joins a call to its device events. It is negative where the file has none."""
    operator: Ints
    """The index in `operators` of the operator that launched the row, or NO_OPERATOR."""
    is_linked: Mask
    """Whether the row was launched inside any recorded host range, be it an operator or an annotation."""
    start: Ints
    duration: Ints
    untimed: Mask
    """Whether the row has no usable start or duration."""


class Rows(Struct):
    """The table's columns, in launch order. A call and its device events share a `launch`, and the call is first."""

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
        """The correlation id of each row. It is 0 in a trace whose events have no ids."""
        return self.launch & (1 << ID_BITS) - 1

    def take(self, selection: NDArray[Any] | slice) -> Self:
        return type(self)(*(column[selection] for column in structs.astuple(self)))


class Table(Struct):
    """The device events, calls and operators of a batch of traces."""

    sites: list[Site]
    rows: Rows
    operators: Operators
    has_calls: Mask
    """For each trace, whether it has launch calls that can be matched with device events."""
    lacks_ids: Mask
    """For each trace, whether it has launch calls that cannot, because the device events have no correlation ids."""


def streams_of(table: Table) -> Ints:
    """A number for each row's stream that no other trace shares. It is negative if the row has no stream."""
    stream = np.array([site.stream for site in table.sites], np.int64)[table.rows.site]
    streams = table.rows.trace * len(table.sites)
    streams += stream
    return np.subtract(-1, table.rows.trace, out=streams, where=stream < 0)
