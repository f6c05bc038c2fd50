"""Splits a round into the lists of launches that are compared: its outline, and each of its graph replays.

The outline is the round's launches with each replay reduced to a single item.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct, structs

from tracepipe.observing.observations import Launch, Observation
from tracepipe.traces.table import Origin, Role

Identify = Callable[[Launch], Hashable]

REPLAY = Launch("(a graph's replay)", Origin.CALLED, Role.GRAPH_LAUNCH)
"""Stands for a whole replay in a round's outline, as one call launches it."""

_by_name: Identify = attrgetter("name")
_by_name_and_grid: Identify = attrgetter("name", "grid")


class Part(Struct, frozen=True, eq=False):
    """The outline of a round, or one of its graph replays."""

    observation: Observation
    is_replay: bool
    launches: tuple[Launch, ...]
    positions: Sequence[int]
    """The position of each launch in the observation's `launches`, and one more for the end."""
    counts: dict[Hashable, int]
    """How often each launch was recorded, keyed by `identify`."""
    sizes: frozenset[tuple[str, tuple[int, ...]]]
    """The name and grid of each recorded launch."""
    recorded: int
    """The number of launches that are not gaps."""
    content: frozenset[Hashable]
    """A key that is equal for parts with the same launches, in whatever order."""

    @property
    def identify(self) -> Identify:
        """The function that gives a launch's identity: its name, and in a replay also its grid.

        A graph's grids are fixed when it is captured, but the same eager code runs at any size.
        """
        return _by_name_and_grid if self.is_replay else _by_name

    @property
    def graph(self) -> int:
        """A replay's graph id, or 0."""
        return self.launches[0].graph if self.is_replay else 0

    def is_tail_of(self, other: "Part") -> bool:
        if not 0 < len(self.launches) < len(other.launches):
            return False
        tail = other.launches[-len(self.launches) :]
        return list(map(_by_name_and_grid, tail)) == list(map(_by_name_and_grid, self.launches))

    def has_the_sizes_of(self, other: "Part") -> bool:
        """Whether every kernel that both parts have ran here only with grids that it also has in `other`."""
        names = {name for name, _ in other.sizes}
        return not any(name in names for name, _ in self.sizes - other.sizes)


def split_into_parts(observation: Observation) -> tuple[Part, dict[int, Part]]:
    """Returns the round's outline, and its recorded replays by their index among its graph launches."""
    launches, nodes = observation.launches, {launch for launch in observation.tally if launch.origin is Origin.NODE}
    if not observation.replays:
        return _part(observation, False, launches, range(len(launches) + 1), observation.tally), {}
    positions = [*(at for at, launch in enumerate(launches) if launch not in nodes), len(launches)]
    outline = tuple(REPLAY if launches[at].is_node else launches[at] for at in positions[:-1])
    graphs = [span for launch, span in zip(outline, pairwise(positions), strict=True) if launch.call is REPLAY.call]
    replays, known = {}, dict[tuple[Launch, ...], Part]()
    for place, (start, stop) in enumerate(graphs):
        if not launches[start].is_gap:
            own, span = launches[start:stop], range(start, stop + 1)
            if (like := known.get(own)) is None:
                like = known[own] = _part(observation, True, own, span, Counter(own))
            replays[place] = structs.replace(like, positions=span)
    return _part(observation, False, outline, positions, Counter(outline)), replays


def _part(
    observation: Observation,
    is_replay: bool,
    launches: tuple[Launch, ...],
    positions: Sequence[int],
    tally: Counter[Launch],
) -> Part:
    identify = _by_name_and_grid if is_replay else _by_name
    recorded = [launch for launch in tally if launch.origin is not Origin.GAP]
    counts: dict[Hashable, int] = {}
    for launch in recorded:
        counts[identify(launch)] = counts.get(identify(launch), 0) + tally[launch]
    sizes = frozenset((launch.name, launch.grid) for launch in recorded)
    content = frozenset([launches[0].graph if is_replay else 0, sizes, *counts.items()])
    return Part(observation, is_replay, launches, positions, counts, sizes, sum(counts.values()), content)
