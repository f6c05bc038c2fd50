"""A round as a list of launches. Rounds that recorded the same share one observation, and are matched once."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct

from tracepipe.traces.table import Origin, Role

_K = TypeVar("_K")
Counts = dict[str, int]


class Launch(Struct, frozen=True, eq=False, gc=False):
    """A device event, or a gap: a launch call without one. Equal launches are one object, so long rounds are cheap.

    `call` is the kind of call that launches it. A gap has a name only on ROCm. `origin` is None for a launch that
    only a log or the process knows of. A gap's call may have failed with an `error`, or have left no record either and
    be only counted.
    """

    name: str
    origin: Origin | None
    call: Role = Role.KERNEL_LAUNCH
    grid: tuple[int, ...] = ()
    graph: int = 0
    operator: str = ""
    error: int = 0
    is_only_counted: bool = False

    @property
    def is_gap(self) -> bool:
        return self.origin is Origin.GAP

    @property
    def is_node(self) -> bool:
        return self.origin is Origin.NODE or self.origin is Origin.FIRST_NODE


class Observation(Struct, frozen=True, eq=False):
    """What some rounds recorded alike. `rounds` are indexes among the benchmark's rounds.

    `early` holds the events from before the first call, which are not among `launches`. `operators` is a hash of the
    counts of host operators, and `captured` counts the launches during stream capture. `phase` is what a harness's
    mark calls the work, such as `decode`. `counts` has the recorded
    launches by name, and `gaps` the positions of the others.
    """

    rounds: tuple[int, ...]
    early: tuple[Launch, ...]
    launches: tuple[Launch, ...]
    has_calls: bool
    operators: int
    captured: int
    phase: str
    tally: Counter[Launch]
    counts: Counts
    gaps: tuple[int, ...]
    replays: int

    @property
    def kind(self) -> tuple[int, str]:
        """What the host asked for. Only rounds of one kind are held against each other."""
        return self.operators, self.phase

    @property
    def is_empty(self) -> bool:
        return not self.counts

    @property
    def kernel_gaps(self) -> int:
        return sum(self.launches[at].call is Role.KERNEL_LAUNCH for at in self.gaps)


def observation_of(
    rounds: tuple[int, ...],
    early: tuple[Launch, ...],
    launches: tuple[Launch, ...],
    has_calls: bool,
    operators: int,
    captured: int,
    phase: str,
) -> Observation:
    tally, counts, unanswered, replays = Counter(launches), Counts(), set(), 0
    for launch, count in tally.items():
        if launch.origin is Origin.GAP:
            unanswered.add(launch)
        else:
            counts[launch.name] = counts.get(launch.name, 0) + count
        if launch.origin is Origin.FIRST_NODE or launch.call is Role.GRAPH_LAUNCH:
            replays += count
    gaps = tuple(at for at, launch in enumerate(launches) if launch in unanswered) if unanswered else ()
    return Observation(rounds, early, launches, has_calls, operators, captured, phase, tally, counts, gaps, replays)


def excess(counts: Mapping[_K, int], other: Mapping[_K, int]) -> dict[_K, int]:
    """What the first has more of."""
    return {key: more for key, count in counts.items() if (more := count - other.get(key, 0)) > 0}
