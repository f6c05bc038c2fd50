"""The two sides of a comparison. A round is compared with dozens of others, so each side is prepared only once."""

from collections.abc import Hashable, Set
from functools import cached_property

import numpy as np

from tracepipe.observing.observations import Launch
from tracepipe.observing.parts import Part
from tracepipe.observing.recording import Recording
from tracepipe.observing.timeline import Timeline
from tracepipe.traces.table import Origin
from tracepipe.witnesses.clock import HOLE_NS, WAIT_NS

HOLE = Launch("", Origin.GAP)
"""Marks idle time in a replay. Nodes may be absent there, just as a launch may be at a call with no record."""
GAP_SYMBOL = -1
_MOST_NUMBERINGS = 16
"""How many lists of symbols a side keeps, so that memory stays bounded when every peer has other grids."""


class Side:
    """A part as one round ran it. `launches` are the part's, with a `HOLE` wherever a replay was idle."""

    def __init__(self, part: Part, launches: list[Launch], numbers: dict[Hashable, int]) -> None:
        self.part, self.launches, self._numbers = part, launches, numbers
        self.gaps = len(part.launches) - part.recorded
        self.has_gaps_or_holes = len(launches) > part.recorded
        self._symbols: dict[frozenset[str], list[int]] = {}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.part.sizes)

    @cached_property
    def called(self) -> set[Hashable]:
        """The identities of the launches whose call was recorded."""
        return {self.part.identify(each) for each in set(self.launches) if each.origin is Origin.CALLED}

    @cached_property
    def uncalled(self) -> int:
        """How many launches have no recorded call."""
        return sum(each.origin is Origin.UNCALLED for each in self.launches)

    def symbols(self, any_grid: frozenset[str]) -> list[int]:
        """A number for each launch, by its name and grid. The grids of the kernels in `any_grid` are disregarded."""
        if any_grid not in self._symbols:
            if len(self._symbols) == _MOST_NUMBERINGS:
                self._symbols.clear()
            symbols = {each: self._symbol(each, any_grid) for each in set(self.launches)}
            self._symbols[any_grid] = list(map(symbols.__getitem__, self.launches))
        return self._symbols[any_grid]

    def _symbol(self, launch: Launch, any_grid: Set[str]) -> int:
        if launch.is_gap:
            return GAP_SYMBOL
        return self._numbers.setdefault(
            (launch.name, () if launch.name in any_grid else launch.grid), len(self._numbers)
        )


class Sides:
    """Prepares the sides of one benchmark, which all number their launches alike."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._numbers: dict[Hashable, int] = {}
        self._outlines: dict[Part, Side] = {}

    def of_outline(self, outline: Part) -> Side:
        if outline not in self._outlines:
            self._outlines[outline] = Side(outline, list(outline.launches), self._numbers)
        return self._outlines[outline]

    def of_replay(self, replay: Part, round_: int) -> Side:
        """Its holes, and a wait at its end, depend on the times of the round."""
        timeline = Timeline(self._recording, replay, round_)
        launches = [*replay.launches, *[HOLE] * ((timeline.wait_ns or 0) >= WAIT_NS)]
        for at in np.flatnonzero(timeline.idle >= HOLE_NS)[::-1].tolist():
            launches.insert(at, HOLE)
        return Side(replay, launches, self._numbers)
