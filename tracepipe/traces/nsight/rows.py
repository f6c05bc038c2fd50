"""The device events and calls of an export, for all of its processes."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from tracepipe.names import WHOLE_REPLAY
from tracepipe.traces.arrays import Ints, starts_of_runs
from tracepipe.traces.calls import call_role, launching_call
from tracepipe.traces.nsight import names
from tracepipe.traces.nsight.database import NULL, Database
from tracepipe.traces.table import Role, Site

PROCESS_SHIFT = 24
"""A global id holds the thread in its lowest bits, and the process and the machine above them."""
_GRAPH_SHIFT = 32
"""A node's id holds its graph's id above this many bits."""
_TIMES = ("start", "end", "correlationId")
_PLACE = ("globalPid", "deviceId", "contextId", "streamId", "graphNodeId")
_NEEDED_CALL = re.compile(r"Launch|Memcpy|Memset|Synchronize|(?:Begin|End)Capture|Graph|Profiler")
_CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
_MIGRATIONS = "(11, 12, 13)"
"""The kinds of copy that are page migrations of unified memory. A kernel waits for them, so its time includes them."""


class RawRows(Struct):
    """Device events and calls, as columns.

    `grid_id` numbers the kernel launches of a context. It is NULL for every row but a kernel outside a graph.
    """

    site: NDArray[np.int32]
    start: Ints
    end: Ints
    correlation: Ints
    grid_id: Ints

    def take(self, selection: NDArray[Any]) -> Self:
        return type(self)(*(column[selection] for column in structs.astuple(self)))


class Sites:
    """Gives a number to each distinct site.

    `contexts` holds the CUDA context of each site. A site's `process` is nsys's global id of the process.
    """

    def __init__(self) -> None:
        self.all: list[Site] = []
        self.contexts: list[int] = []
        self._numbers: dict[tuple[Site, int], int] = {}
        self._streams: dict[tuple[int, int, int], int] = {}

    def number(self, site: Site, context: int = NULL) -> int:
        if (site, context) not in self._numbers:
            self._numbers[site, context] = len(self.all)
            self.all.append(site)
            self.contexts.append(context)
        return self._numbers[site, context]

    def of_event(self, role: Role, name: str, place: Sequence[int], grid: tuple[int, ...] = ()) -> int:
        process, device, context, stream, graph = place
        lane = self._streams.setdefault((process, device, stream), len(self._streams))
        where = max(device, 0), lane, process >> PROCESS_SHIFT, device, stream
        return self.number(Site(role, name, launching_call(role, name), name, grid, max(graph, 0), *where), context)


def read_rows(database: Database, sites: Sites) -> RawRows:
    blocks = [*_kernels(database, sites), *_other_events(database, sites), *_calls(database, sites)]
    return joined(blocks)


def joined(blocks: list[RawRows]) -> RawRows:
    """Concatenates the blocks. It empties the list and goes column by column, so the rows are never held twice."""
    empty = np.zeros(0, np.int64)
    columns = [list(each) for each in zip(*map(structs.astuple, blocks), strict=True)] or [[empty]] * 5
    blocks.clear()
    return RawRows(*[np.concatenate(columns.pop(0)) for _ in range(len(columns))])


def _kernels(database: Database, sites: Sites) -> Iterator[RawRows]:
    def site(*key: int) -> int:
        mangled, spelled, *grid = key[len(_PLACE) :]
        name = names.kernel_name(database.string(mangled), database.string(spelled))
        return sites.of_event(Role.KERNEL, name, key[: len(_PLACE)], () if NULL in grid else tuple(grid))

    columns = "gridId", *_TIMES, *_PLACE, "mangledName", "demangledName", "gridX", "gridY", "gridZ"
    for block in database.blocks("CUPTI_ACTIVITY_KIND_KERNEL", columns):
        is_node = block[columns.index("graphNodeId")] > 0
        rows = _events(block[1:], site)
        rows.grid_id = np.where(is_node, NULL, block[0])
        yield rows


def _other_events(database: Database, sites: Sites) -> Iterator[RawRows]:
    places = len(_PLACE)

    def copy(*key: int) -> int:
        return sites.of_event(Role.COPY, names.copy_name(*key[places:]), key[:places])

    def fill(*key: int) -> int:
        return sites.of_event(Role.FILL, names.fill_name(*key[places:]), key[:places])

    def replay(*key: int) -> int:
        return sites.of_event(Role.KERNEL, f"{WHOLE_REPLAY} {key[-1]}", (*key[: places - 1], key[-1]))

    for kind, site, more, where in (
        ("MEMCPY", copy, ("copyKind", "srcKind", "dstKind"), f"copyKind NOT IN {_MIGRATIONS}"),
        ("MEMSET", fill, ("memKind",), "1"),
        ("GRAPH_TRACE", replay, ("graphId",), "1"),
    ):
        for block in database.blocks(f"CUPTI_ACTIVITY_KIND_{kind}", (*_TIMES, *_PLACE, *more), where):
            yield _events(block, site)


def _events(block: Ints, site: Callable[..., int]) -> RawRows:
    block[len(_TIMES) + _PLACE.index("graphNodeId")] >>= _GRAPH_SHIFT
    return _rows(block, site)


def _calls(database: Database, sites: Sites) -> Iterator[RawRows]:
    """Yields the calls that matter, such as launches and synchronises. Most calls are queries, and are not read."""

    def site(process: int, name_id: int, status: int) -> int:
        name = names.call_name(database.string(name_id))
        role = call_role(name)
        error = max(status, 0) if role <= Role.FILL_LAUNCH else 0
        return sites.number(Site(role, name, role, process=process, error=error))

    used = database.distinct(_CALLS, "nameId")
    needed = ", ".join(str(key) for key in used if _NEEDED_CALL.search(database.string(key)))
    for block in database.blocks(_CALLS, (*_TIMES, "globalTid", "nameId", "returnValue"), f"nameId IN ({needed})"):
        block[len(_TIMES)] >>= PROCESS_SHIFT
        yield _rows(block, site)


def _rows(block: Ints, site: Callable[..., int]) -> RawRows:
    """Turns a block of columns into rows.

    The columns after the times are the arguments of `site`, which is called once for each distinct combination.
    """
    keys = block[len(_TIMES) :]
    varying = [column for column in keys if column.min() != column.max()] or [keys[0]]
    order = np.lexsort(varying)
    is_first = np.logical_or.reduce([starts_of_runs(column[order]) for column in varying])
    numbers = np.array([site(*key) for key in keys[:, order[is_first]].T.tolist()], np.int32)
    own = np.empty(len(order), np.int32)
    own[order] = numbers[np.cumsum(is_first) - 1]
    start, end, correlation = (column.copy() for column in block[: len(_TIMES)])
    return RawRows(own, start, end, correlation, np.broadcast_to(NULL, len(order)))
