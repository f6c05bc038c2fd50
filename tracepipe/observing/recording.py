"""All that was observed of one benchmark on one rank."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from functools import cached_property
from heapq import nlargest

from msgspec import Struct

from tracepipe.observing.observations import Observation
from tracepipe.traces.arrays import Ints, Mask
from tracepipe.traces.table import Origin

NO_GRID = -1
NEAREST = 16
"""How many other lists of launches one is held against, of the fullest and on each side of its own size."""


class Events(Struct, frozen=True):
    """Device events by round, in launch order.

    `name`, `operator` and `grid` are indexes into a list of names. No two traces share a `stream`.
    """

    name: Ints
    operator: Ints
    grid: Ints
    device: Ints
    stream: Ints
    is_kernel: Mask
    start: Ints
    duration: Ints
    untimed: Mask


class Sync(Struct, frozen=True, gc=False):
    """A device-wide synchronise that waited for some `events`, of which the last is at offset `last` in its round.

    `wait_ns` is how long it outlasted them, and `slack_ns` how much longer the host's span was than theirs.
    """

    last: int
    events: int
    wait_ns: int
    slack_ns: int


class Mistimed(Struct, frozen=True):
    """An event with no usable time, or one that seems too long. `overrun_ns` is by how much it passes `host_ns`."""

    round: int
    name: str
    is_untimed: bool
    encloses_others: bool
    overrun_ns: int
    host_ns: int


class Session(Struct, frozen=True):
    """A profiler session under a CUPTI that can lose its first records, and the rounds that it holds.

    Sessions with the same `process` may be of one process, and were started alike.
    """

    process: Hashable
    start: int
    first_id: int
    rounds: range


class Recording(Struct, frozen=True, kw_only=True, dict=True):
    """Rounds are known by their index; `numbers` gives each its number. Round `r` has the events from `bounds[r]` on.

    A round of a file that could not be read whole is in no observation: what could not be read must not pass for what
    the profiler lost. `opening` holds the rounds that open a trace, and `synchronised` says of each round whether a
    synchronise followed its last launch. `is_cuda` is false if the calls are those of ROCm or XPU.
    `between_rounds` names the kernels that were launched between two rounds, and `set_apart` has the time that each
    flush or the like adds to a round. If `is_renumbered`, files were cut into rounds that no file or mark numbers.
    """

    numbers: list[int]
    observations: tuple[Observation, ...]
    names: list[str]
    events: Events
    bounds: list[int]
    opening: frozenset[int]
    synchronised: list[bool]
    syncs: list[list[Sync]]
    mistimed: list[Mistimed]
    sessions: list[Session]
    is_cuda: bool
    between_rounds: frozenset[str]
    set_apart: dict[str, int]
    is_renumbered: bool

    @cached_property
    def fullest(self) -> list[Observation]:
        """The longest observations. Looking at all, for each, would take quadratic time on work that varies."""
        return nlargest(NEAREST, self.observations, key=lambda each: len(each.launches))

    @cached_property
    def launch_names(self) -> frozenset[str]:
        """The names of all rounds' launches, early ones included."""
        return frozenset(launch.name for each in self.observations for launch in (*each.tally, *each.early))

    @cached_property
    def without_early_events(self) -> Observation | None:
        return next((each for each in self._with_calls() if not each.early), None)

    @cached_property
    def has_unrecorded_api(self) -> bool:
        """Whether a kernel after a trace's first call has neither a call nor an operator."""
        launches = (launch for each in self._with_calls() for launch in each.tally)
        return any(launch.origin is Origin.UNCALLED and not launch.operator for launch in launches)

    @cached_property
    def launched_by_operators(self) -> dict[str, int]:
        """The kernels that a recorded operator launches, each with a round in which one does."""
        return {launch.name: each.rounds[0] for each in self.observations for launch in each.tally if launch.operator}

    def _with_calls(self) -> Iterator[Observation]:
        return (each for each in self.observations if each.has_calls and not each.is_empty)

    def offset(self, observation: Observation, position: int) -> int:
        """How many events of a round come before this position among its launches."""
        return len(observation.early) + position - bisect_left(observation.gaps, position)

    def intervals(self, round_: int, first: int, stop: int) -> tuple[Ints, Ints]:
        """The starts and ends of a round's events between two offsets."""
        rows = slice(self.bounds[round_] + first, self.bounds[round_] + stop)
        return self.events.start[rows], self.events.start[rows] + self.events.duration[rows]
