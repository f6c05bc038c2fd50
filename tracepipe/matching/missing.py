"""Finds the launches that a round lacks. The calls and the log show how many are missing, and peers show which."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct, structs

from tracepipe.matching.alignment import place
from tracepipe.matching.comparison import Known, differ_by_absences, has_more, new_absences
from tracepipe.matching.decision import Outcome, Ruling, decide
from tracepipe.matching.estimates import median_durations, sound_rounds
from tracepipe.matching.peers import Comparison, Peers
from tracepipe.matching.sides import Side, Sides
from tracepipe.model import median
from tracepipe.observing.observations import Launch, Observation, excess
from tracepipe.observing.parts import REPLAY, Part
from tracepipe.observing.repeats import Repeats
from tracepipe.options import Ignored
from tracepipe.traces.table import Origin, Role
from tracepipe.witnesses.suspicions import Absence, LostHead, Relation, ShortOfList, ShortOfPeer, Unanswered
from tracepipe.witnesses.testimony import Case


class Missing(Struct, frozen=True, gc=False):
    """A missing launch, which belongs before position `at` of an observation, or in the `gap` at that position.

    `peer_round` is a round that has the launch, and `duration_ns` is its median duration in the rounds like that one.
    """

    launch: Launch
    at: int
    gap: Launch | None
    ruling: Ruling
    peer_round: int | None = None
    duration_ns: int | None = None


class Context(Struct, frozen=True):
    """What all searches of one benchmark share. `mistimed` holds the rounds whose times are not to be trusted."""

    case: Case
    peers: Peers
    mistimed: set[int]
    ignored: Ignored
    sides: Sides

    def first_sound_round(self, observation: Observation) -> int:
        """The first of its rounds whose times can be trusted, or simply the first if there is none."""
        if not self.mistimed:
            return observation.rounds[0]
        return next((each for each in observation.rounds if each not in self.mistimed), observation.rounds[0])


class Search:
    """Searches one round for missing launches. The result also holds for the rounds that recorded the same.

    It starts with the round's gaps and with the launches that only the log has, and crosses them off as it finds what
    belongs there. `counted` holds the early events that count as the round's own.
    """

    def __init__(self, context: Context, observation: Observation, round_: int, counted: tuple[Launch, ...]) -> None:
        self._context, self._case = context, context.case
        self._observation, self._round = observation, round_
        self._found: list[Missing] = []
        self._open_gaps = {at: observation.launches[at] for at in observation.gaps}
        self._listed_lacking = Counter[str]()
        if (log := self._case.log) and (lacking := log.lacking(observation)):
            self._listed_lacking.update(excess(lacking, Counter(map(log.identify, counted))))

    def run(self, comparisons: list[Comparison]) -> list[Missing]:
        for comparison in comparisons:
            self._compare_with_peers(comparison)
        if self._listed_lacking.total():
            self._compare_with_log()
        for at, gap in self._open_gaps.items():
            if (ruling := decide(Unanswered(gap), self._case)).outcome is Outcome.PROVEN:
                self._found.append(self._named_by_repeats(at, gap, ruling))
        if self._round in self._case.heads:
            self._ask_about_the_head()
        return sorted(self._found, key=lambda each: (each.at, each.gap is not None))

    def _compare_with_peers(self, comparison: Comparison) -> None:
        """Each peer adds the absences that the earlier ones did not show, so no single round has to be complete."""
        part, known = comparison.part, Known()
        ours = self._side(part, self._round)
        accounted_for = dict(part.counts)
        for peer, relation in comparison.peers:
            if not has_more(peer.counts, accounted_for):
                continue
            peer_round = self._context.first_sound_round(peer.observation)
            is_of_its_kind = part.is_replay or relation is Relation.COUNTERPART
            if is_of_its_kind and differ_by_absences(ours, self._side(peer, peer_round)):
                absences = self._placed_in_gaps(part, peer, new_absences(part, peer, ours.launches, known))
            elif self._open_gaps and not part.is_replay and _is_mostly_alike(part, peer):
                absences = self._at_matching_gaps(part, peer, new_absences(part, peer, ours.launches, known))
            else:
                continue
            for group, ruling in self._rulings(ShortOfPeer(part, self._round, peer, peer_round, relation, absences)):
                self._add(part, peer, group, ruling)
                for absence in group:
                    identity = peer.identify(peer.launches[absence.source])
                    known.append((identity, absence.at))
                    accounted_for[identity] = accounted_for.get(identity, 0) + 1

    def _side(self, part: Part, round_: int) -> Side:
        sides = self._context.sides
        return sides.of_replay(part, round_) if part.is_replay else sides.of_outline(part)

    def _placed_in_gaps(self, part: Part, peer: Part, absences: list[Absence]) -> list[Absence]:
        """Puts each absence into the open gap at its position, or else into any other, as threads reorder launches."""
        if part.is_replay or not self._open_gaps:
            return [each._replace(in_gap=False) for each in absences]
        gaps = {bisect_left(part.positions, at): gap for at, gap in self._open_gaps.items()}
        placed, unplaced = [], []
        for absence in absences:
            if (
                absence.in_gap
                and absence.at in gaps
                and gaps[absence.at].call is _call_of(peer.launches[absence.source])
            ):
                placed.append(absence)
                del gaps[absence.at]
            else:
                unplaced.append(absence)
        spare = _by_call(gaps)
        for absence in unplaced:
            free = spare[_call_of(peer.launches[absence.source])]
            placed.append(Absence(absence.source, free.pop(), True) if free else absence._replace(in_gap=False))
        return sorted(placed)

    def _at_matching_gaps(self, part: Part, peer: Part, absences: list[Absence]) -> list[Absence]:
        """Keeps the absences that lie at a gap with the same operator and kind of call.

        This is for a peer that did other work, which can only suggest a name for a gap. Fills are left out, since a
        fill of no bytes leaves a gap although nothing was lost.
        """

        def fits(absence: Absence) -> bool:
            gap, launch = self._open_gaps.get(part.positions[absence.at]), peer.launches[absence.source]
            is_like = gap is not None and (gap.call, gap.operator) == (_call_of(launch), launch.operator)
            return absence.in_gap and is_like and launch.call is not Role.FILL_LAUNCH

        return list(filter(fits, absences))

    def _rulings(self, shortfall: ShortOfPeer) -> Iterator[tuple[list[Absence], Ruling]]:
        """Gives the absences in groups, each with its ruling.

        Those that a call or the log proves come first. The fills without a record, and all the rest, are then put to
        every witness as two groups.
        """
        proven, fills, rest = defaultdict(list), [], []
        for absence, launch in zip(shortfall.absences, shortfall.absent, strict=True):
            gap = shortfall.part.launches[absence.at] if absence.in_gap else None
            if (ruling := self._ask_calls_and_log(launch, gap)) and ruling.outcome is Outcome.PROVEN:
                proven[ruling].append(absence)
                self._cross_off(launch)
            elif gap:
                fills.append(absence)
            else:
                rest.append(absence)
        yield from ((group, ruling) for ruling, group in proven.items())
        for group in filter(None, (fills, rest)):
            ruling = decide(structs.replace(shortfall, absences=group), self._case)
            if ruling.outcome is Outcome.IN_DOUBT:  # an ignored kernel changes no time, and so casts no doubt on one
                group = [each for each in group if not self._context.ignored(shortfall.peer.launches[each.source].name)]
            if ruling.outcome is not Outcome.EXPLAINED:
                for absence in group:
                    self._cross_off(shortfall.peer.launches[absence.source])
                yield group, ruling

    def _ask_calls_and_log(self, launch: Launch, gap: Launch | None) -> Ruling | None:
        """Gives the proofs of the calls and the log together. Without a proof, it gives the log's doubt, or None."""
        rulings = [decide(Unanswered(gap), self._case)] if gap else []
        if self._case.log and self._listed_lacking[self._case.log.identify(launch)]:
            rulings.append(decide(ShortOfList(self._observation), self._case))
        if proofs := [each for ruling in rulings if ruling.outcome is Outcome.PROVEN for each in ruling.evidence]:
            return Ruling(Outcome.PROVEN, tuple(proofs))
        return next((each for each in rulings if each.outcome is Outcome.IN_DOUBT), None)

    def _cross_off(self, launch: Launch) -> None:
        if self._case.log and self._listed_lacking[key := self._case.log.identify(launch)]:
            self._listed_lacking[key] -= 1

    def _add(self, part: Part, peer: Part, absences: list[Absence], ruling: Ruling) -> None:
        source, wanted = peer.observation, []
        for absence in absences:
            at = part.positions[absence.at]
            gap = self._open_gaps.pop(at) if absence.in_gap else None
            positions = [peer.positions[absence.source]]
            if peer.launches[absence.source] is REPLAY:  # a whole replay is missing, and so is each of its nodes
                positions = list(self._context.peers.replay_at(peer, absence.source).positions[:-1])
                for position in positions:
                    self._cross_off(source.launches[position])
            wanted += [(position, at, gap) for position in positions]
        rounds = sound_rounds(source, self._context.mistimed)
        durations: list[int] | list[None] = [None] * len(wanted)
        if rounds and (part.is_replay or part.has_the_sizes_of(peer)):
            durations = median_durations(self._case.recording, source, rounds, [position for position, *_ in wanted])
        for (position, at, gap), duration_ns in zip(wanted, durations, strict=True):
            peer_round = (rounds or source.rounds)[0]
            self._found.append(Missing(source.launches[position], at, gap, ruling, peer_round, duration_ns))

    def _compare_with_log(self) -> None:
        """Places the launches that the log lists and no peer has. A graph launch's gap can take any number of them."""
        log, launches = self._case.log, self._observation.launches
        assert log is not None
        positions = [at for at, each in enumerate(launches) if each.is_gap or log.identify(each) in log.scope]
        listed = log.launches_for(self._observation)
        absences = place([launches[at] for at in positions], listed, log.identify, self._listed_lacking, {}).absences
        positions.append(len(launches))
        faced = {
            each: at
            for each in absences
            if each.in_gap
            and (gap := self._open_gaps.get(at := positions[each.at]))
            and gap.call is listed[each.source].call
        }
        taken = set(faced.values())
        spare = _by_call({at: gap for at, gap in self._open_gaps.items() if at not in taken})
        for absence in absences:
            launch = listed[absence.source]
            free = [faced[absence]] if absence in faced else spare[launch.call] or spare[Role.GRAPH_LAUNCH][-1:]
            gap = launches[at := free.pop()] if free else None
            if gap:
                self._open_gaps.pop(at, None)
            ruling = self._ask_calls_and_log(launch, gap)
            assert ruling is not None
            if ruling.outcome is Outcome.PROVEN or not self._context.ignored(launch.name):
                self._found.append(Missing(launch, at if gap else positions[absence.at], gap, ruling))

    def _named_by_repeats(self, at: int, gap: Launch, ruling: Ruling) -> Missing:
        """Names a gap from the same position in another repeat, if the round repeats one list of launches."""
        observation = self._observation
        same = [each for each in self._repeats.same_as(at) if observation.launches[each].operator == gap.operator]
        if not same or gap.call is not observation.launches[same[0]].call:
            return Missing(gap, at, gap, ruling)
        rounds = sound_rounds(observation, self._context.mistimed)
        duration_ns = median(median_durations(self._case.recording, observation, rounds, same)) if rounds else None
        return Missing(observation.launches[same[0]], at, gap, ruling, self._round, duration_ns)

    @cached_property
    def _repeats(self) -> Repeats:
        return Repeats(self._observation)

    def _ask_about_the_head(self) -> None:
        """Adds one unnamed launch if the session is proven to have lost its head and nothing else showed that."""
        if self._case.heads[self._round] == "cut":
            is_shown = bool(self._found)
        else:
            is_shown = any(each.at == 0 and each.ruling.outcome is Outcome.PROVEN for each in self._found)
        if not is_shown and (ruling := decide(LostHead(self._round), self._case)).outcome is Outcome.PROVEN:
            first = self._observation.launches[0]
            self._found.insert(0, Missing(Launch("", None), 0, first if first.is_gap else None, ruling))


def _is_mostly_alike(part: Part, peer: Part) -> bool:
    return 2 * sum(excess(part.counts, peer.counts).values()) < part.recorded


def _call_of(launch: Launch) -> Role:
    """The kind of call whose gap would show this launch's loss. A launch with no recorded call leaves no gap."""
    return Role.OTHER_CALL if launch.origin is Origin.UNCALLED else launch.call


def _by_call(gaps: dict[int, Launch]) -> dict[Role, list[int]]:
    """The positions of the gaps for each kind of call, in reverse order so that `pop` gives the first."""
    places = defaultdict(list)
    for at in reversed(gaps):
        places[gaps[at].call].append(at)
    return places
