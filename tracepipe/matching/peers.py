"""Chooses the peers of each part: the outlines of rounds of the same kind, or the same replay in other rounds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from tracepipe.matching.comparison import has_more
from tracepipe.observing.observations import Observation
from tracepipe.observing.parts import Part, split_into_parts
from tracepipe.observing.recording import NEAREST
from tracepipe.witnesses.suspicions import Relation


class Peer(NamedTuple):
    part: Part
    relation: Relation


class Comparison(NamedTuple):
    """A part, and the peers that have a launch which it lacks."""

    part: Part
    peers: list[Peer]


class _Group:
    """Parts that may be the same work. Equal parts are kept once, sorted by most launches and then by most rounds."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.rounds: dict[Part, int] = defaultdict(int)
        self._distinct: dict[Hashable, Part] = {}
        for part in sorted(parts, key=lambda each: -len(each.observation.rounds)):
            self.rounds[self._distinct.setdefault(part.content, part)] += len(part.observation.rounds)
        self._parts = sorted(self.rounds, key=lambda each: (-each.recorded, -self.rounds[each]))
        self.rounds_in_all = sum(self.rounds.values())
        self._fuller: dict[Hashable, list[Part]] = {}

    def rounds_of(self, part: Part) -> int:
        return self.rounds[self._distinct[part.content]]

    def with_more_than(self, part: Part) -> list[Part]:
        """The parts that have a launch which this one lacks, the most alike first."""
        if (content := part.content) not in self._fuller:
            own = bisect_left(self._parts, -part.recorded, key=lambda each: -each.recorded)
            near = dict.fromkeys(self._parts[:NEAREST] + self._parts[max(0, own - NEAREST) : own + NEAREST])
            fuller = [each for each in near if has_more(each.counts, part.counts)]
            self._fuller[content] = sorted(fuller, key=lambda each: len(part.sizes - each.sizes))
        return self._fuller[content]


class Peers:
    """The parts of a benchmark's observations, in the groups within which they are compared."""

    def __init__(self, observations: Iterable[Observation]) -> None:
        self._parts = {each: split_into_parts(each) for each in observations}
        outlines, places, graphs = defaultdict(list), defaultdict(list), defaultdict(list)
        for observation, (outline, replays) in self._parts.items():
            outlines[observation.kind].append(outline)
            for place, replay in replays.items():
                places[place, observation.replays].append(replay)
                graphs[replay.graph].append(replay)
        self._kinds = {kind: _Group(parts) for kind, parts in outlines.items()}
        self._outlines = _Group(outline for outline, _ in self._parts.values())
        self._graphs = {graph: _Group(parts) for graph, parts in graphs.items()}
        self._places = {place: _Group(parts) for place, parts in places.items()}

    def of_outline(self, observation: Observation) -> list[Comparison]:
        """Chooses rounds of the same kind. Rounds with other operators are added only to suggest names for gaps."""
        if observation not in self._parts:
            return []
        outline = self._parts[observation][0]
        peers = [Peer(each, Relation.COUNTERPART) for each in self._kinds[observation.kind].with_more_than(outline)]
        others = self._outlines.with_more_than(outline) if observation.gaps else []
        peers += [Peer(each, Relation.ALIKE) for each in others if each.observation.kind != observation.kind]
        return [Comparison(outline, peers)] if peers else []

    def of_replays(self, observation: Observation, has_holes: bool) -> list[Comparison]:
        """Chooses peers for each replay. If `has_holes`, similar ones are added, as the clock may prove a loss."""
        replays = self._parts[observation][1] if observation in self._parts else {}
        usual = _usual_replay(list(replays.values())) if replays else None
        found = (Comparison(each, self._of_replay(each, place, usual, has_holes)) for place, each in replays.items())
        return [each for each in found if each.peers]

    def replay_at(self, outline: Part, index: int) -> Part:
        """The replay for which an outline has a stand-in at this index."""
        replays = self._parts[outline.observation][1].values()
        return next(each for each in replays if each.positions[0] == outline.positions[index])

    def _of_replay(self, replay: Part, place: int, usual: Part | None, has_holes: bool) -> list[Peer]:
        """A counterpart must have the same graph id, or the same place in its round, as servers have similar graphs."""
        same_id, at_place = self._graphs[replay.graph], self._places[place, replay.observation.replays]
        if replay.graph and same_id.rounds_in_all > 1:
            return [Peer(each, Relation.COUNTERPART) for each in same_id.with_more_than(replay)]
        counterparts = list(at_place.with_more_than(replay))
        if at_place.rounds_in_all == 1 and usual is not None and usual.content != replay.content:
            counterparts.append(usual)
        alike = [
            each for each in same_id.with_more_than(replay) if has_holes and not has_more(replay.counts, each.counts)
        ]
        relation = Relation.ALIKE_BUT_RECURRING if at_place.rounds_of(replay) > 1 else Relation.ALIKE
        return [Peer(each, Relation.COUNTERPART) for each in counterparts] + [Peer(each, relation) for each in alike]


def _usual_replay(replays: list[Part]) -> Part | None:
    """The graph that a round replays over and over, if most of its replays equal it and the others are parts of it."""
    group = _Group(replays)
    usual = max(group.rounds, key=group.rounds.__getitem__, default=None)
    if usual is None or 2 * group.rounds[usual] <= group.rounds_in_all:
        return None
    return None if any(has_more(each.counts, usual.counts) for each in group.rounds) else usual
