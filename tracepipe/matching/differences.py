"""Raises every suspicion about one benchmark, has each decided, and collects those that were not dismissed."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from msgspec import Struct, structs

from tracepipe.matching.alignment import place
from tracepipe.matching.decision import Outcome, Ruling, decide
from tracepipe.matching.idle import Idle, measure_idle_time
from tracepipe.matching.missing import Context, Missing, Search
from tracepipe.matching.peers import Peers
from tracepipe.matching.sides import Sides
from tracepipe.observing.observations import Launch, Observation, excess, observation_of
from tracepipe.observing.recording import Mistimed
from tracepipe.options import Ignored
from tracepipe.traces.table import Origin, Role
from tracepipe.witnesses.suspicions import BeyondList, LaunchedEarly, LostHead, WrongDuration
from tracepipe.witnesses.testimony import Case

_NO_PEERS = Peers(())


class Extra(Struct, frozen=True):
    """A launch at position `at` of an observation, which an expected list does not have."""

    at: int
    ruling: Ruling


class Differences(Struct):
    """All that is wrong or in doubt about a benchmark.

    An early event is one that ran before the trace's first launch call. In `case`, those that proved to be a round's
    own have been added to its launches, and `relied_on` holds the rounds that showed this. `early` holds the rulings on
    the others, which are spill-over or in doubt.

    `missing` is by round. `unlisted` holds the kernels that a log could have listed and does not. `exposed` holds the
    rounds that may have lost their first records.
    """

    case: Case
    missing: dict[int, list[Missing]] = {}
    extra: dict[Observation, list[Extra]] = {}
    unlisted: dict[Observation, list[str]] = {}
    early: dict[Observation, Ruling] = {}
    mistimed: list[tuple[Mistimed, Ruling]] = []
    exposed: list[int] = []
    idle: dict[int, Idle] = {}
    relied_on: set[int] = set()


def find_differences(case: Case, ignored: Ignored) -> Differences:
    found = _with_early_events_settled(_split_by_list(case))
    case = found.case
    observations = case.recording.observations
    for event in case.recording.mistimed:
        if not ignored(event.name) and (ruling := decide(WrongDuration(event), case)).outcome is Outcome.PROVEN:
            found.mistimed.append((event, ruling))
    ask = cache(lambda key, count: decide(BeyondList(key, count), case))
    for observation in observations if case.log else ():
        _find_surplus(observation, found, ask, ignored)
    found.idle = measure_idle_time(case.recording)
    _find_missing(found, ignored)
    for round_ in case.heads:
        if round_ not in found.missing and decide(LostHead(round_), case).outcome is Outcome.IN_DOUBT:
            found.exposed.append(round_)
    return found


def _split_by_list(case: Case) -> Case:
    """Splits an observation whose rounds have different lists, as they can in a log that numbers its rounds."""
    if case.log is None:
        return case
    observations = []
    for observation in case.recording.observations:
        by_list = defaultdict(list)
        for index in observation.rounds:
            by_list[case.log.lists.get(index)].append(index)
        observations += [structs.replace(observation, rounds=tuple(rounds)) for rounds in by_list.values()]
    return _with_observations(case, observations)


def _with_observations(case: Case, observations: list[Observation]) -> Case:
    return structs.replace(case, recording=structs.replace(case.recording, observations=tuple(observations)))


def _with_early_events_settled(case: Case) -> Differences:
    """Decides which early events are a round's own.

    It goes from the last one backwards, since whatever was launched after one of the round's own launches is its own
    too.
    """
    if not any(each.early for each in case.recording.observations):
        return Differences(case)
    observations, early, relied_on = [], {}, set[int]()
    for each in case.recording.observations:
        kept, ruling = len(each.early), None
        while kept and (ruling := decide(LaunchedEarly(each, kept - 1), case)).outcome is Outcome.EXPLAINED:
            kept -= 1
            relied_on.update(index for testimony in ruling.evidence for index in testimony.rounds)
        own = tuple(structs.replace(launch, origin=Origin.UNCALLED) for launch in each.early[kept:])
        host = each.has_calls, each.operators, each.captured, each.phase
        observations.append(observation_of(each.rounds, each.early[:kept], own + each.launches, *host) if own else each)
        if kept and ruling:
            early[observations[-1]] = ruling
    return Differences(_with_observations(case, observations), early=early, relied_on=relied_on)


def _find_surplus(
    observation: Observation, found: Differences, ask: Callable[[str, int], Ruling], ignored: Ignored
) -> None:
    """Finds launches that the log does not list. Copies and fills count only if the log names them somewhere."""
    log = found.case.log
    if log is None or (listed := log.list_for(observation)) is None:
        return
    if not (surplus := excess(log.recorded(observation), listed.counts)):
        return

    def is_in_question(launch: Launch) -> bool:
        if launch.is_gap or log.keys[launch.name] not in surplus or ignored(launch.name):
            return False
        if log.keys[launch.name] in log.scope:
            return log.is_expected
        return launch.call is Role.KERNEL_LAUNCH and not log.is_partial

    names = dict.fromkeys(launch.name for launch in observation.tally if is_in_question(launch))
    rulings = {key: ask(key, surplus[key]) for key in map(log.keys.__getitem__, names)}
    if proven := {key: surplus[key] for key, ruling in rulings.items() if ruling.outcome is Outcome.PROVEN}:
        launches = observation.launches
        places = place(launches, log.launches_for(observation), log.identify, {}, proven).surplus
        found.extra[observation] = [Extra(at, rulings[log.keys[launches[at].name]]) for at in places]
    if unlisted := [name for name in names if log.keys[name] not in proven]:
        found.unlisted[observation] = unlisted


def _find_missing(found: Differences, ignored: Ignored) -> None:
    case, observations = found.case, found.case.recording.observations
    # A round with an unexpected launch would make all others look short.
    comparable = [each for each in observations if each not in found.extra]
    has_peers = len(comparable) > 1 or any(each.replays > 1 for each in comparable)
    peers = Peers(comparable) if has_peers else _NO_PEERS
    context = Context(case, peers, {event.round for event, _ in found.mistimed}, ignored, Sides(case.recording))
    for observation in observations:
        has_holes = has_peers and any(found.idle[index].may_hide_nodes for index in observation.rounds)
        replays, outline = peers.of_replays(observation, has_holes), peers.of_outline(observation)
        is_counted = observation in found.early and found.early[observation].outcome is Outcome.IN_DOUBT
        for rounds in _searched_together(observation, case, by_the_clock=bool(replays)):
            search = Search(context, observation, rounds[0], observation.early if is_counted else ())
            if missing := search.run(replays + outline):
                found.missing |= dict.fromkeys(rounds, missing)


def _searched_together(observation: Observation, case: Case, by_the_clock: bool) -> list[list[int]]:
    """Groups the rounds that need only one search. They recorded the same, but their times or sessions may matter."""
    if not (by_the_clock or case.heads):
        return [list(observation.rounds)]
    groups = defaultdict(list)
    for index in observation.rounds:
        groups[index if by_the_clock else case.heads.get(index)].append(index)
    return list(groups.values())
