"""Keeps what matters of a file's events as they are decoded: device events, host calls, operators and markers."""

import re
from array import array
from operator import attrgetter

import numpy as np

from tracepipe.traces.kineto.categories import (
    CALL_CATEGORIES,
    DEVICE_CATEGORIES,
    DEVICE_RANGE_CATEGORIES,
    HOST_RANGE_CATEGORIES,
    OPERATOR_CATEGORIES,
)
from tracepipe.traces.kineto.events import Event
from tracepipe.traces.trace import Marker, Trace

_NO_RANGE = 1 << 62
_ROW_CATEGORIES = CALL_CATEGORIES.union(DEVICE_CATEGORIES)
_RANGE_CATEGORIES = HOST_RANGE_CATEGORIES | DEVICE_RANGE_CATEGORIES
_KEPT_CATEGORIES = _ROW_CATEGORIES | _RANGE_CATEGORIES
_COPIED_COLUMNS = ("correlation", "link", "ts", "dur", "operator_id", "operator_ts")

SiteKey = str | tuple[str, str, int | str | None, int | str | None, tuple[int, ...] | str, int, str]
_site_key = attrgetter("cat", "name", "pid", "tid", "args.grid", "args.graph", "args.kernel")


class SiteIndex(dict[SiteKey, int]):
    """Numbers each operator's name, and each (category, name, pid, tid, grid, graph id, launched kernel) of a row."""

    def __missing__(self, key: SiteKey) -> int:
        self[key] = number = len(self)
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

    def add_events(self, events: list[Event]) -> None:
        kept = [event for event in events if event.cat in _KEPT_CATEGORIES]
        rows = [event for event in kept if event.cat in _ROW_CATEGORIES]
        if len(rows) < len(kept):
            self._add_ranges([event for event in kept if event.cat in _RANGE_CATEGORIES])
        args = [event.args for event in rows]
        self.site.fromlist(list(map(self.sites.__getitem__, map(_site_key, rows))))
        self.correlation.fromlist([each.correlation for each in args])
        self.link.fromlist([each.operator if each.operator > 0 else each.old_operator for each in args])
        self.ts.fromlist([event.ts for event in rows])
        self.dur.fromlist([event.dur for event in rows])

    def add_part(self, part: "KinetoTrace") -> None:
        """Appends what another process read of the same file."""
        renumbered = np.array([self.sites[key] for key in part.sites], np.int64)
        self.site.frombytes(renumbered[np.asarray(part.site)].tobytes())
        self.operator_site.frombytes(renumbered[np.asarray(part.operator_site)].tobytes())
        for column in _COPIED_COLUMNS:
            getattr(self, column).extend(getattr(part, column))
        self.first_range_id = min(self.first_range_id, part.first_range_id)
        self.markers += part.markers
        self.is_trace &= part.is_trace
        self.add_metadata(part.metadata)
        for damage in part.damage:
            self.add_damage(damage.offset, damage.problem, damage.serious)

    def _add_ranges(self, ranges: list[Event]) -> None:
        first = self.first_range_id
        earlier = [e.args.operator for e in ranges if 0 < e.args.operator < first and e.cat in HOST_RANGE_CATEGORIES]
        self.first_range_id = min(earlier, default=first)
        if marked := set(filter(self.marker.search, {event.name for event in ranges})):
            self.markers += [
                Marker(event.ts, event.dur, event.name, event.cat in DEVICE_RANGE_CATEGORIES)
                for event in ranges
                if event.name in marked and event.dur >= 0 and event.ts >= 0
            ]
            # Old versions of torch write a step as an operator, whose number would set every round apart.
            ranges = [event for event in ranges if event.name not in marked]
        operators = [event for event in ranges if event.cat in OPERATOR_CATEGORIES]
        self.operator_site.fromlist([self.sites[event.name] for event in operators])
        self.operator_id.fromlist([event.args.operator for event in operators])
        self.operator_ts.fromlist([event.ts for event in operators])
