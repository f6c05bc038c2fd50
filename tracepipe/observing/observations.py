"""A round as a list of launches. Rounds that recorded the same share one observation, and are matched once."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct

from tracepipe.traces.table import Origin, Role

_K = TypeVar("_K")
Counts = dict[str, int]


class Launch(Struct, frozen=True, eq=False, gc=False):
    """A device event, or a gap, which is a launch call that has no device event.

    Equal launches are one object, so long rounds take little memory.
    """

    name: str
    """The kernel's name. A gap has one only on ROCm, whose launch calls name their kernel."""
    origin: Origin | None
    """How the launch relates to the recorded calls. It is None if only a log or another session shows the launch."""
    call: Role = Role.KERNEL_LAUNCH
    """The kind of call that launches it."""
    grid: tuple[int, ...] = ()
    graph: int = 0
    """The id of its graph, or 0."""
    operator: str = ""
    """The name of the host operator that launched it, or ""."""
    error: int = 0
    """For a gap, the error code that its call returned, or 0."""
    is_only_counted: bool = False
    """Whether even the call is unrecorded, so that only a hole in Nsight Systems' grid ids shows the launch."""

    @property
    def is_gap(self) -> bool:
        return self.origin is Origin.GAP

    @property
    def is_node(self) -> bool:
        return self.origin is Origin.NODE or self.origin is Origin.FIRST_NODE


class Observation(Struct, frozen=True, eq=False):
    """What a round recorded. All rounds of a benchmark that recorded the same launches share one."""

    rounds: tuple[int, ...]
    """The indexes of those rounds among the benchmark's rounds."""
    early: tuple[Launch, ...]
    """The device events from before the trace's first call. They are not in `launches`."""
    launches: tuple[Launch, ...]
    """The device events and gaps, in launch order."""
    has_calls: bool
    """Whether the trace has launch calls that can be matched with device events."""
    operators: int
    """A hash of how often each host operator ran."""
    captured: int
    """The number of launch calls that were made during stream capture."""
    phase: str
    """What the harness's mark calls the work, such as `decode`, or ""."""
    tally: Counter[Launch]
    """How often each of `launches` occurs."""
    counts: Counts
    """How often each name occurs in `launches`, not counting gaps."""
    gaps: tuple[int, ...]
    """The positions of the gaps in `launches`."""
    replays: int
    """The number of graph launches."""

    @property
    def kind(self) -> tuple[int, str]:
        """Identifies the work that the host asked for. Only rounds of the same kind are compared."""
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
    """Returns the keys that have a higher count in `counts` than in `other`, each with the difference."""
    return {key: more for key, count in counts.items() if (more := count - other.get(key, 0)) > 0}
