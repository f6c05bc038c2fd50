"""Keeps what matters of a file's events as they are decoded: device events, host calls, operators and markers."""

import re
from array import array
from operator import attrgetter

import numpy as np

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

_NO_RANGE = 1 << 62
_ROW_CATEGORIES = CALL_CATEGORIES.union(DEVICE_CATEGORIES)
_RANGE_CATEGORIES = HOST_RANGE_CATEGORIES | DEVICE_RANGE_CATEGORIES
_KEPT_CATEGORIES = _ROW_CATEGORIES | _RANGE_CATEGORIES
ROW_COLUMNS = ("site", "correlation", "link", "ts", "dur")
OPERATOR_COLUMNS = ("operator_site", "operator_id", "operator_ts")

Pid = int | str | None
OperatorKey = tuple[str, str, Pid]
RowKey = tuple[str, str, Pid, Pid, tuple[int, ...] | str, int, str]
_operator_key = attrgetter("cat", "name", "pid")
_row_key = attrgetter("cat", "name", "pid", "tid", "args.grid", "args.graph", "args.kernel")


class SiteIndex(dict[OperatorKey | RowKey, int]):
    """Numbers each distinct operator, and each (category, name, pid, tid, grid, graph id, launched kernel) of a row.

    `launchers` has the pid of each site that is a launch call.
    """

    def __init__(self) -> None:
        self.launchers: dict[int, str] = {}
        self.launching_pids: set[str] = set()

    def __missing__(self, key: OperatorKey | RowKey) -> int:
        self[key] = number = len(self)
        if key[0] in CALL_CATEGORIES and call_role(key[1]) <= Role.FILL_LAUNCH:
            self.launchers[number] = str(key[2])
            self.launching_pids.add(str(key[2]))
        return number


class KinetoTrace(Trace):
    """Grows as events are read. Many small traces share one site index.

    A row's `link` is Kineto's "External id": the id of the host range that was open when it was launched.
    """

    def __init__(self, sites: SiteIndex, marker: re.Pattern[str]) -> None:
        super().__init__()
        self.sites = sites
        self.marker = marker
        self.site = array("q")
        self.correlation = array("q")
        self.link = array("q")
        self.ts = array("d")
        self.dur = array("d")
        self.operator_site = array("q")
        self.operator_id = array("q")
        self.operator_ts = array("d")
        self.first_range_id = _NO_RANGE

    @property
    def rows(self) -> int:
        return len(self.site)

    def add_events(self, events: list[Event]) -> None:
        kept = [event for event in events if event.cat in _KEPT_CATEGORIES]
        rows = [event for event in kept if event.cat in _ROW_CATEGORIES]
        if len(rows) < len(kept):
            self._add_ranges([event for event in kept if event.cat in _RANGE_CATEGORIES])
        args = [event.args for event in rows]
        self.site.fromlist(list(map(self.sites.__getitem__, map(_row_key, rows))))
        self.correlation.fromlist([each.correlation for each in args])
        self.link.fromlist([each.operator if each.operator > 0 else each.old_operator for each in args])
        self.ts.fromlist([event.ts for event in rows])
        self.dur.fromlist([event.dur for event in rows])

    def add_part(self, part: "KinetoTrace") -> None:
        """Appends what another process read of the same file."""
        renumbered = np.array([self.sites[key] for key in part.sites], np.int64)
        for column in (*ROW_COLUMNS, *OPERATOR_COLUMNS):
            values = np.asarray(getattr(part, column))
            getattr(self, column).frombytes((renumbered[values] if column.endswith("site") else values).tobytes())
        self.first_range_id = min(self.first_range_id, part.first_range_id)
        self.markers += part.markers
        self.is_trace &= part.is_trace
        self.other_content = self.other_content or part.other_content
        self.add_metadata(part.metadata)
        for damage in part.damage:
            self.add_damage(damage.offset, damage.problem, damage.serious)

    def _add_ranges(self, ranges: list[Event]) -> None:
        first = self.first_range_id
        earlier = [e.args.operator for e in ranges if 0 < e.args.operator < first and e.cat in HOST_RANGE_CATEGORIES]
        self.first_range_id = min(earlier, default=first)
        if marked := set(filter(self.marker.search, {event.name for event in ranges})):
            self.markers += [
                Marker(event.ts, event.dur, event.name, event.cat in DEVICE_RANGE_CATEGORIES, event.pid)
                for event in ranges
                if event.name in marked and event.dur >= 0 and event.ts >= 0
            ]
            # Old versions of torch write a step as an operator, whose number would set every round apart.
            ranges = [event for event in ranges if event.name not in marked]
        operators = [event for event in ranges if event.cat in OPERATOR_CATEGORIES]
        self.operator_site.fromlist(list(map(self.sites.__getitem__, map(_operator_key, operators))))
        self.operator_id.fromlist([event.args.operator for event in operators])
        self.operator_ts.fromlist([event.ts for event in operators])
