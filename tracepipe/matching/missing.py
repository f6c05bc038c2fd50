"""Finds the launches that some rounds lack, with their names, places and likely durations."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

import numpy as np
from msgspec import Struct

from tracepipe.matching.alignment import has_substitution, place
from tracepipe.matching.decision import Outcome, Ruling, decide
from tracepipe.matching.peers import Peer, Peers
from tracepipe.observing.observations import Counts, Launch, Observation, excess
from tracepipe.observing.parts import REPLAY, Part
from tracepipe.observing.timeline import Timeline
from tracepipe.options import Ignored
from tracepipe.traces.table import Origin, Role
from tracepipe.witnesses.clock import HOLE_NS, WAIT_NS
from tracepipe.witnesses.suspicions import Absence, LostHead, ShortOfList, ShortOfPeer, Unanswered
from tracepipe.witnesses.testimony import Case

_HOLE = Launch("", Origin.GAP)


class Missing(Struct, frozen=True, gc=False):
    """A launch that belongs before position `at` of an observation, or in the `gap` there.

    `peer_round` is a round that has it, and `duration_ns` its median in the rounds like that one.
    """

    launch: Launch
    at: int
    gap: Launch | None
    ruling: Ruling
    peer_round: int | None = None
    duration_ns: int | None = None


class Search:
    """The search in some rounds of one observation. Calls and the log say how much is missing; peers say what.

    `spoiled` holds the rounds whose times are not to be trusted, and `counted` the early events that count as theirs.
    """

    def __init__(
        self, case: Case, observation: Observation, round_: int, counted: bool, spoiled: set[int], ignored: Ignored
    ) -> None:
        self._case, self._observation, self._round = case, observation, round_
        self._spoiled, self._ignored = spoiled, ignored
        self._found: list[Missing] = []
        self._open_gaps = {at: observation.launches[at] for at in observation.gaps}
        self._unmet: Counts = {}
        if log := case.log:
            early = Counter(log.keys[launch.name] for launch in observation.early if counted)
            self._unmet = excess(log.lacking(observation), early)

    def run(self, peers: Peers | None, replays: list[tuple[Part, list[Peer]]]) -> list[Missing]:
        if peers is not None:
            for part, others in [*replays, peers.outline(self._observation)]:
                self._hold_against(part, others, peers)
        if self._unmet:
            self._hold_against_log()
        for at, gap in self._open_gaps.items():
            if (ruling := decide(Unanswered(gap), self._case)).outcome is Outcome.PROVEN:
                self._found.append(Missing(gap, at, gap, ruling))
        if self._round in self._case.heads:
            self._check_head()
        return sorted(self._found, key=lambda each: (each.at, each.gap is not None))

    def _hold_against(self, part: Part, others: list[Peer], peers: Peers) -> None:
        """Each peer adds what the earlier ones did not have, so that no single round need be whole."""
        known: list[tuple[Hashable, int]] = []
        for peer, is_counterpart in others:
            lacking = excess(peer.counts, part.counts)
            if not excess(lacking, Counter(identity for identity, _ in known)):
                continue
            peer_round = self._sound_rounds(peer.observation)[0]
            ours, theirs = self._with_holes(part, self._round), self._with_holes(peer, peer_round)
            is_same_work = (is_counterpart or part.is_replay) and _differ_by_absences(part, peer, ours, theirs)
            if not is_same_work and not self._may_name_gaps(part, peer):
                continue
            absences = _not_yet_known(_absences(part, peer, ours, lacking), peer, known)
            if not part.is_replay:
                absences = self._drawn_into_gaps(part, peer, absences, anywhere=is_same_work)
            suspicions = ShortOfPeer(part, self._round, peer, peer_round, is_counterpart, absences)
            for group, ruling in self._rulings(suspicions):
                self._add(part, peer, group, ruling, peers)
                known += [(peer.identify(peer.launches[each.source]), each.at) for each in group]

    def _with_holes(self, part: Part, round_: int) -> list[Launch]:
        """A hole in a replay, or a wait at its end, shows where nodes may be absent, as a gap does among calls."""
        launches = list(part.launches)
        if part.is_replay:
            timeline = Timeline(self._case.recording, part, round_)
            launches += [_HOLE] * ((timeline.wait_ns or 0) >= WAIT_NS)
            for at in np.flatnonzero(timeline.idle >= HOLE_NS)[::-1].tolist():
                launches.insert(at, _HOLE)
        return launches

    def _may_name_gaps(self, part: Part, peer: Part) -> bool:
        """Other work can lend a name to a gap, if most of the launches around it are the same."""
        if part.is_replay or not self._open_gaps:
            return False
        return 2 * sum(excess(part.counts, peer.counts).values()) < part.recorded

    def _drawn_into_gaps(self, part: Part, peer: Part, absences: list[Absence], anywhere: bool) -> list[Absence]:
        """Gives absences the open gaps that they face. With `anywhere`, the others take any open gap, or none."""
        gaps = {bisect_left(part.positions, at): gap for at, gap in self._open_gaps.items()}
        placed, unplaced = [], []
        for absence in absences:
            launch, gap = peer.launches[absence.source], gaps.get(absence.at) if absence.in_gap else None
            if gap and gap.call is _call_of(launch) and (anywhere or _is_like(gap, launch)):
                placed.append(absence)
                del gaps[absence.at]
            elif anywhere:
                unplaced.append(absence)
        spare = _by_call(gaps)
        for absence in unplaced:
            free = spare[_call_of(peer.launches[absence.source])]
            placed.append(Absence(absence.source, free.pop() if (in_gap := bool(free)) else absence.at, in_gap))
        return sorted(placed)

    def _rulings(self, shortfall: ShortOfPeer) -> Iterator[tuple[list[Absence], Ruling]]:
        """Absences are ruled on in groups: those that a call or the log already speaks of, fills, and the rest."""
        part, peer = shortfall.part, shortfall.peer
        spoken_of, fills, rest = defaultdict(list), [], []
        for absence in shortfall.absences:
            launch = peer.launches[absence.source]
            gap = part.launches[absence.at] if absence.in_gap else None
            if ruling := self._ruling_of_call_or_log(launch, gap):
                spoken_of[ruling].append(absence)
            elif gap:
                fills.append(absence)
            else:
                rest.append(absence)
        yield from ((group, ruling) for ruling, group in spoken_of.items())
        for group in filter(None, (fills, rest)):
            suspicion = ShortOfPeer(part, self._round, peer, shortfall.peer_round, shortfall.is_counterpart, group)
            ruling = decide(suspicion, self._case)
            if ruling.outcome is Outcome.IN_DOUBT:  # an ignored kernel changes no time, and so casts no doubt on one
                group = [each for each in group if not self._ignored(peer.launches[each.source].name)]
            if ruling.outcome is not Outcome.EXPLAINED:
                yield group, ruling

    def _ruling_of_call_or_log(self, launch: Launch, gap: Launch | None) -> Ruling | None:
        rulings = [decide(Unanswered(gap), self._case)] if gap else []
        if self._take_from_log(launch):
            rulings.append(decide(ShortOfList(), self._case))
        evidence = tuple(each for ruling in rulings if ruling.outcome is Outcome.PROVEN for each in ruling.evidence)
        return Ruling(Outcome.PROVEN, evidence) if evidence else None

    def _take_from_log(self, launch: Launch) -> bool:
        """Whether the log lists this launch beyond what was recorded or found so far."""
        key = self._case.log.keys.get(launch.name, launch.name) if self._case.log else ""
        if is_listed := key in self._unmet:
            self._unmet = excess(self._unmet, {key: 1})
        return is_listed

    def _add(self, part: Part, peer: Part, absences: list[Absence], ruling: Ruling, peers: Peers) -> None:
        recording, source = self._case.recording, peer.observation
        wanted = []
        for absence in absences:
            at = part.positions[absence.at]
            gap = self._open_gaps.pop(at) if absence.in_gap else None
            own = [peer.positions[absence.source]]
            if peer.launches[absence.source] is REPLAY:
                own = list(peers.replay_at(peer, absence.source).positions[:-1])
            wanted += [(position, at, gap, len(own) > 1) for position in own]
        rounds = self._sound_rounds(source)
        durations: list[int | None] = [None] * len(wanted)
        if wanted and rounds[0] not in self._spoiled and (part.is_replay or part.has_the_sizes_of(peer)):
            offsets = [recording.offset(source, position) for position, *_ in wanted]
            samples = recording.events.duration[np.add.outer([recording.bounds[each] for each in rounds], offsets)]
            samples.sort(axis=0)
            durations = ((samples[(len(rounds) - 1) // 2] + samples[len(rounds) // 2] + 1) // 2).tolist()
        for (position, at, gap, is_of_whole_replay), duration_ns in zip(wanted, durations, strict=True):
            launch = source.launches[position]
            if is_of_whole_replay:
                self._take_from_log(launch)
            self._found.append(Missing(launch, at, gap, ruling, rounds[0], duration_ns))

    def _sound_rounds(self, observation: Observation) -> list[int]:
        """Those whose times can be trusted, or all if there is none."""
        return [each for each in observation.rounds if each not in self._spoiled] or list(observation.rounds)

    def _hold_against_log(self) -> None:
        """Places what the log lists and no peer has."""
        log, observation = self._case.log, self._observation
        assert log is not None
        ours = {
            at: each for at, each in enumerate(observation.launches) if each.is_gap or log.keys[each.name] in log.scope
        }
        listed, positions = log.launches_for(observation), [*ours, len(observation.launches)]
        absences = place(list(ours.values()), listed, log.identify, self._unmet, {}).absences
        faced = {each: positions[each.at] for each in absences if each.in_gap and positions[each.at] in self._open_gaps}
        spare = _by_call({at: gap for at, gap in self._open_gaps.items() if at not in set(faced.values())})
        for absence in absences:
            launch, at = listed[absence.source], faced.get(absence)
            if at is None or observation.launches[at].call not in (launch.call, Role.GRAPH_LAUNCH):
                graphs = [each for each in observation.gaps if observation.launches[each].call is Role.GRAPH_LAUNCH]
                at = spare[launch.call].pop() if spare[launch.call] else next(iter(graphs), None)
            gap = None if at is None else observation.launches[at]
            self._open_gaps.pop(-1 if at is None else at, None)
            ruling = self._ruling_of_call_or_log(launch, gap)
            assert ruling is not None
            self._found.append(Missing(launch, positions[absence.at] if at is None else at, gap, ruling))

    def _check_head(self) -> None:
        """A lost head that nothing can name is at least one launch."""
        is_known = any(each.ruling.outcome is Outcome.PROVEN and each.at == 0 for each in self._found)
        if not (is_known or (self._found and self._case.heads[self._round] == "cut")):
            ruling = decide(LostHead(self._round), self._case)
            if ruling.outcome is Outcome.PROVEN:
                first = self._observation.launches[0]
                self._found.insert(0, Missing(Launch("", None), 0, first if first.is_gap else None, ruling))


def _differ_by_absences(part: Part, peer: Part, ours: list[Launch], theirs: list[Launch]) -> bool:
    """Whether the two could be one list of launches, from which each lost some.

    Both can have lost something only where a gap shows it, or where no call would: in a graph, or without calls.
    """
    surplus = excess(part.counts, peer.counts)
    if not surplus or (part.graph and part.graph == peer.graph):
        return True
    called = {part.identify(each) for each in set(part.launches) if each.origin is Origin.CALLED}
    if sum(count for identity, count in surplus.items() if identity in called) > len(peer.launches) - peer.recorded:
        return False
    if len(part.launches) == len(peer.launches) and sum(surplus.values()) <= len(peer.launches) - peer.recorded:
        return True
    # The same code captured at another size keeps most of its names and few of its grids.
    shared_names = {name for name, _ in part.sizes} & {name for name, _ in peer.sizes}
    if 2 * len(part.sizes & peer.sizes) <= len(shared_names):
        return False
    return not has_substitution(ours, theirs, part.identify)


def _absences(part: Part, peer: Part, ours: list[Launch], lacking: dict[Hashable, int]) -> list[Absence]:
    absences = place(ours, peer.launches, part.identify, lacking, {}).absences
    if not part.is_replay:
        return absences
    holes = [at for at, launch in enumerate(ours) if launch is _HOLE]
    return [Absence(each.source, each.at - bisect_left(holes, each.at), False) for each in absences]


def _not_yet_known(absences: list[Absence], peer: Part, known: list[tuple[Hashable, int]]) -> list[Absence]:
    """Leaves out as many of each kernel as earlier peers supplied, those at the same places first."""
    places, left = set(known), Counter(identity for identity, _ in known)
    identified = [(peer.identify(peer.launches[each.source]), each) for each in absences]
    fresh = []
    for identity, absence in sorted(identified, key=lambda pair: (pair[0], pair[1].at) not in places):
        left[identity] -= 1
        if left[identity] < 0:
            fresh.append(absence)
    return sorted(fresh)


def _call_of(launch: Launch) -> Role:
    """The kind of gap that its loss would leave. One whose call is not recorded leaves none."""
    return Role.OTHER_CALL if launch.origin is Origin.UNCALLED else launch.call


def _is_like(gap: Launch, launch: Launch) -> bool:
    """Whether a launch of other work may stand for a gap. There, a fill may well have had no bytes to write."""
    return gap.operator == launch.operator and gap.call is not Role.FILL_LAUNCH


def _by_call(gaps: dict[int, Launch]) -> dict[Role, list[int]]:
    """The places of gaps by their kind of call, the last first."""
    places = defaultdict(list)
    for at in reversed(gaps):
        places[gaps[at].call].append(at)
    return places
