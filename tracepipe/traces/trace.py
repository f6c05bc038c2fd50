"""What is kept of one trace file: a row for each device event and host call, its round markers and its damage."""

import re
from array import array
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tracepipe.traces.categories import (
    CALL_CATEGORIES,
    DEVICE_CATEGORIES,
    DEVICE_RANGE_CATEGORIES,
    HOST_RANGE_CATEGORIES,
)
from tracepipe.traces.events import Event
from tracepipe.traces.metadata import NO_METADATA, Metadata, merged

NO_OPERATOR = 1 << 62

_ROW_CATEGORIES = CALL_CATEGORIES.union(DEVICE_CATEGORIES)
_RANGE_CATEGORIES = HOST_RANGE_CATEGORIES | DEVICE_RANGE_CATEGORIES
_KEPT_CATEGORIES = _ROW_CATEGORIES | _RANGE_CATEGORIES

SiteKey = tuple[str, str, int | str | None, int | str | None, tuple[int, ...] | str, int, str]
_site_key = attrgetter("cat", "name", "pid", "tid", "args.grid", "args.graph", "args.kernel")


class SiteIndex(dict[SiteKey, int]):
    """Numbers each distinct (category, name, pid, tid, grid, graph id, launched kernel), so that a row is small."""

    def __missing__(self, key: SiteKey) -> int:
        self[key] = number = len(self)
        return number


class Marker(NamedTuple):
    """A range that may be a round. Times are the file's microseconds."""

    ts: float
    dur: float
    name: str
    on_device: bool


class Damage(Struct, frozen=True):
    """Bytes that were not valid. If `serious`, device events or calls may have been among them."""

    offset: int
    problem: str
    serious: bool


class Trace:
    """Grows as events are read. Many small traces share one site index."""

    def __init__(self, sites: SiteIndex, marker: re.Pattern[str]) -> None:
        self.sites = sites
        self.marker = marker
        self.site = array("q")
        self.correlation = array("q")
        self.operator = array("q")
        self.ts = array("d")
        self.dur = array("d")
        self.first_operator = NO_OPERATOR
        self.markers: list[Marker] = []
        self.damage: list[Damage] = []
        self.metadata: Metadata = NO_METADATA
        self.is_trace = True

    @property
    def spoiled(self) -> bool:
        return bool(self.damage) and any(damage.serious for damage in self.damage)

    def add_events(self, events: list[Event]) -> None:
        kept = [event for event in events if event.cat in _KEPT_CATEGORIES]
        rows = [event for event in kept if event.cat in _ROW_CATEGORIES]
        if len(rows) < len(kept):
            self._add_ranges([event for event in kept if event.cat in _RANGE_CATEGORIES])
        args = [event.args for event in rows]
        self.site.fromlist(list(map(self.sites.__getitem__, map(_site_key, rows))))
        self.correlation.fromlist([each.correlation for each in args])
        self.operator.fromlist([each.operator if each.operator > 0 else each.old_operator for each in args])
        self.ts.fromlist([event.ts for event in rows])
        self.dur.fromlist([event.dur for event in rows])

    def add_damage(self, offset: int, problem: str, serious: bool) -> None:
        """Keeps the first place of each problem."""
        if all(damage.problem != problem for damage in self.damage):
            self.damage.append(Damage(offset, problem, serious))

    def add_metadata(self, metadata: Metadata) -> None:
        self.metadata = merged(self.metadata, metadata)

    def add_part(self, part: "Trace") -> None:
        """Appends what another process read of the same file."""
        renumbered = np.array([self.sites[key] for key in part.sites], np.int64)
        self.site.frombytes(renumbered[np.asarray(part.site)].tobytes())
        self.correlation += part.correlation
        self.operator += part.operator
        self.ts += part.ts
        self.dur += part.dur
        self.first_operator = min(self.first_operator, part.first_operator)
        self.markers += part.markers
        self.is_trace &= part.is_trace
        self.add_metadata(part.metadata)
        for damage in part.damage:
            self.add_damage(damage.offset, damage.problem, damage.serious)

    def _add_ranges(self, ranges: list[Event]) -> None:
        first = self.first_operator
        earlier = [e.args.operator for e in ranges if 0 < e.args.operator < first and e.cat in HOST_RANGE_CATEGORIES]
        self.first_operator = min(earlier, default=first)
        if names := set(filter(self.marker.search, {event.name for event in ranges})):
            self.markers += [
                Marker(event.ts, event.dur, event.name, event.cat in DEVICE_RANGE_CATEGORIES)
                for event in ranges
                if event.name in names and event.dur >= 0 and event.ts >= 0
            ]
