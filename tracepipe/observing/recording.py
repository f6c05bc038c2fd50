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
"""Limits how many other lists of launches a list is compared with.

It is compared with this many of the longest, and this many of the nearest in length on each side.
"""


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
    """A device-wide synchronise, measured against the device events that it waited for."""

    last: int
    """The offset of the last of those events in its round."""
    events: int
    """The number of those events."""
    wait_ns: int
    """How long the call went on after they had ended. It is negative if they seem to end after it returned."""
    slack_ns: int
    """The host's time from the first launch call to the return, minus the span of the events on the device."""


class Mistimed(Struct, frozen=True):
    """An event that has no usable time, or that seems too long."""

    round: int
    name: str
    is_untimed: bool
    encloses_others: bool
    """Whether it seems to outlast the next launches on its stream."""
    overrun_ns: int
    """By how much it makes the device's span longer than `host_ns`, or 0."""
    host_ns: int
    """The host's time from the first launch call to the return of the synchronise, or 0 without an overrun."""


class Session(Struct, frozen=True):
    """A profiler session under a version of CUPTI that can lose its first records."""

    process: Hashable
    """A key that is equal for sessions that may be of one process and were started with the same settings."""
    start: int
    """The time of its first call."""
    first_id: int
    """The correlation id of its first call."""
    rounds: range
    """The indexes of the rounds that it holds."""


class Recording(Struct, frozen=True, kw_only=True, dict=True):
    """All that was recorded of one benchmark on one rank. Rounds are referred to by their index."""

    numbers: list[int]
    """The number that reports show for each round."""
    observations: tuple[Observation, ...]
    """The distinct observations. A round from a seriously damaged file is in none of them.

    That keeps events that could not be read from being reported as lost by the profiler.
    """
    names: list[str]
    """The names of kernels, operators and grids, which `events` refers to by index."""
    events: Events
    bounds: list[int]
    """Round `r` has the events from `bounds[r]` up to `bounds[r + 1]`."""
    opening: frozenset[int]
    """The rounds that are the first of their trace."""
    synchronised: list[bool]
    """For each round, whether a synchronise followed its last launch."""
    syncs: list[list[Sync]]
    """For each round, the device-wide synchronises that waited for it."""
    mistimed: list[Mistimed]
    sessions: list[Session]
    """The sessions that may have lost their first records."""
    is_cuda: bool
    """False if the launch calls are those of another platform, such as ROCm or XPU."""
    between_rounds: frozenset[str]
    """The names of the kernels that were launched between two rounds."""
    set_apart: dict[str, int]
    """The time per round of each L2 flush, sleep or barrier that was left out of the rounds."""
    is_renumbered: bool
    """Whether files were cut into rounds that neither file names nor marks give a number."""

    @cached_property
    def fullest(self) -> list[Observation]:
        """The observations with the most launches. Comparing each round with all others would take quadratic time."""
        return nlargest(NEAREST, self.observations, key=lambda each: len(each.launches))

    @cached_property
    def launch_names(self) -> frozenset[str]:
        """The names of all rounds' launches, early ones included."""
        return frozenset(launch.name for each in self.observations for launch in (*each.tally, *each.early))

    @cached_property
    def without_early_events(self) -> Observation | None:
        """An observation that has calls and device events, but no event before its first call, or None."""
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
