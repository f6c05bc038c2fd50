"""Keeps what matters of a file's events as they are decoded: device events, host calls, operators and markers."""

import re
import struct
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tracepipe.traces.calls import call_role
from tracepipe.traces.kineto.categories import (
    CALL_CATEGORIES,
    DEVICE_CATEGORIES,
    DEVICE_RANGE_CATEGORIES,
    HOST_RANGE_CATEGORIES,
    OPERATOR_CATEGORIES,
)
from tracepipe.traces.kineto.events import Event
from tracepipe.traces.table import Role
from tracepipe.traces.trace import Marker, Trace

NO_RANGE = 1 << 62
ROW = np.dtype([("site", "i8"), ("correlation", "i8"), ("link", "i8"), ("ts", "f8"), ("dur", "f8")])
"""The layout of a device event or call. `link` is Kineto's "External id", the id of the range that launched it."""
OPERATOR = np.dtype([("site", "i8"), ("id", "i8"), ("ts", "f8")])

_pack_row = struct.Struct("qqqdd").pack
_pack_operator = struct.Struct("qqd").pack
_ROW_CATEGORIES = CALL_CATEGORIES.union(DEVICE_CATEGORIES)
_ANNOTATION_CATEGORIES = (HOST_RANGE_CATEGORIES | DEVICE_RANGE_CATEGORIES) - OPERATOR_CATEGORIES

Pid = int | str | None
OperatorKey = tuple[str, str, Pid]
RowKey = tuple[str, str, Pid, Pid, tuple[int, ...] | str, int, str]


class SiteIndex(dict[OperatorKey | RowKey, int]):
    """Gives a number to each distinct site, on first use.

    An operator's key is (category, name, pid). A row's key is (category, name, pid, tid, grid, graph id, launched
    kernel). `launchers` holds the pid of each site that is a launch call, and `marking_operators` the names of the
    operators that mark rounds.
    """

    def __init__(self) -> None:
        self.launchers: dict[int, str] = {}
        self.launching_pids: set[str] = set()
        self.marking_operators: set[str] = set()

    def __missing__(self, key: OperatorKey | RowKey) -> int:
        self[key] = number = len(self)
        if key[0] in CALL_CATEGORIES and call_role(key[1]) <= Role.FILL_LAUNCH:
            self.launchers[number] = str(key[2])
            self.launching_pids.add(str(key[2]))
        return number


class KinetoTrace(Trace):
    """A trace that grows as its events are read. Many small traces share one site index.

    Rows and operators are each packed into bytes in a single pass, because that pass is most of the time that Python
    spends on an event. `first_range_id` is the lowest id of the host ranges that are not operators.
    """

    def __init__(self, sites: SiteIndex, marker: re.Pattern[str]) -> None:
        super().__init__()
        self.sites = sites
        self.marker = marker
        self.packed_rows: list[bytes] = []
        self.packed_operators: list[bytes] = []
        self.first_range_id = NO_RANGE

    @property
    def rows(self) -> int:
        return sum(map(len, self.packed_rows)) // ROW.itemsize

    def add_events(self, events: list[Event]) -> None:
        sites = self.sites
        complete = [event for event in events if type(event) is Event]
        rows = [
            _pack_row(
                sites[event.cat, event.name, event.pid, event.tid, (args := event.args).grid, args.graph, args.kernel],
                args.correlation,
                args.operator if args.operator > 0 else args.old_operator,
                event.ts,
                event.dur,
            )
            for event in complete
            if event.cat in _ROW_CATEGORIES
        ]
        self.packed_rows.append(b"".join(rows))
        # Most pieces of a large trace hold one sort of event, and need no further pass.
        if (others := len(complete) - len(rows)) and self._add_operators(complete) < others:
            self._add_annotations(complete)

    def add_part(self, part: "KinetoTrace") -> None:
        """Appends what another process read of the same file."""
        renumbered = np.array([self.sites[key] for key in part.sites], np.int64)
        for packed, theirs, layout in (
            (self.packed_rows, part.packed_rows, ROW),
            (self.packed_operators, part.packed_operators, OPERATOR),
        ):
            records = np.frombuffer(bytearray().join(theirs), layout)
            records["site"] = renumbered[records["site"]]
            packed.append(records.tobytes())
        self.first_range_id = min(self.first_range_id, part.first_range_id)
        self.markers += part.markers
        self.sites.marking_operators |= part.sites.marking_operators
        self.is_trace &= part.is_trace
        self.other_content = self.other_content or part.other_content
        self.add_metadata(part.metadata)
        for damage in part.damage:
            self.add_damage(damage.offset, damage.problem, damage.serious)

    def _add_operators(self, events: list[Event]) -> int:
        """Adds the operators among the events, and returns how many it added."""
        sites, known = self.sites, len(self.sites)
        packed = [
            _pack_operator(sites[event.cat, event.name, event.pid], event.args.operator, event.ts)
            for event in events
            if event.cat in OPERATOR_CATEGORIES
        ]
        # Old versions of torch write ProfilerStep#N as an operator. Its number would give each round different
        # operators, so it counts as an annotation.
        new_names = (key[1] for key in islice(reversed(sites), len(sites) - known))
        sites.marking_operators.update(filter(self.marker.search, new_names))
        if sites.marking_operators:
            names = (event.name for event in events if event.cat in OPERATOR_CATEGORIES)
            packed = [each for each, name in zip(packed, names, strict=True) if name not in sites.marking_operators]
        self.packed_operators.append(b"".join(packed))
        return len(packed)

    def _add_annotations(self, events: list[Event]) -> None:
        marking = self.sites.marking_operators
        annotations = [event for event in events if event.cat in _ANNOTATION_CATEGORIES]
        annotations += [e for e in events if e.cat in OPERATOR_CATEGORIES and e.name in marking] if marking else []
        for event in annotations:
            if 0 < event.args.operator < self.first_range_id and event.cat in HOST_RANGE_CATEGORIES:
                self.first_range_id = event.args.operator
            if self.marker.search(event.name) and event.dur >= 0 and event.ts >= 0:
                on_device = event.cat in DEVICE_RANGE_CATEGORIES
                self.markers.append(Marker(event.ts, event.dur, event.name, on_device, event.pid))


def unpacked(packed: Iterable[bytes], layout: np.dtype[np.void]) -> NDArray[np.void]:
    return np.frombuffer(b"".join(packed), layout)
