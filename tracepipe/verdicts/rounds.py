"""Writes a benchmark's differences into its rounds: what is missing or extra, and the corrected time."""

from collections import Counter
from typing import NamedTuple

from tracepipe.matching.decision import Outcome, Ruling
from tracepipe.matching.differences import Differences
from tracepipe.matching.missing import Missing
from tracepipe.model import Difference, DifferenceGroup, Fault, Round
from tracepipe.observing.observations import Observation
from tracepipe.observing.parts import split_into_parts
from tracepipe.options import Ignored
from tracepipe.traces.table import Origin

MOST_DIFFERENCES = 50
_PARTS_OF_A_ROUND = 100


class Occurrence(NamedTuple):
    """One difference of a round, with the ruling behind it. `missing` is None if the launch is unexpected."""

    difference: Difference
    ruling: Ruling
    missing: Missing | None


class FaultyRound(NamedTuple):
    """A round that has differences. `round` is its index, and `launches` is how many it should have."""

    round: int
    observation: Observation
    launches: int
    occurrences: list[Occurrence]


def apply_differences(found: Differences, rounds: list[Round], ignored: Ignored) -> list[FaultyRound]:
    """Writes the differences into `rounds`, and returns the rounds that have any, in order."""
    observations = found.case.recording.observations
    unusable = {event.round for event, _ in found.mistimed}
    if sum(len(each.rounds) for each in observations) < len(rounds):
        unusable |= set(range(len(rounds))).difference(*(each.rounds for each in observations))
    for index in unusable:
        rounds[index].complete, rounds[index].corrected_ns = False, None

    faulty = []
    for observation in observations:
        for index in observation.rounds if found.missing or found.extra else ():
            occurrences = _missing_occurrences(found, observation, found.missing.get(index, []))
            if observation in found.extra:
                occurrences = _with_extra(found, observation, index, occurrences)
            if occurrences:
                _correct(rounds[index], [each.difference for each in occurrences], ignored)
                launches = sum(observation.counts.values()) + rounds[index].missing - rounds[index].extra
                faulty.append(FaultyRound(index, observation, launches, occurrences))
        for index in observation.rounds if observation.is_empty else ():
            rounds[index].complete, rounds[index].corrected_ns = False, rounds[index].corrected_ns or None
    return sorted(faulty, key=lambda each: each.round)


def unchecked_events(found: Differences, observation: Observation) -> int:
    """Counts the events that nothing confirms, in a round that is the only one of its kind.

    An event is confirmed by its own launch call, by the log, or by an equal replay of its graph.
    """
    replays = split_into_parts(observation)[1].values() if observation.replays else []
    uses = Counter(replay.content for replay in replays)
    unvouched = Counter(node for replay in replays if uses[replay.content] == 1 for node in replay.launches)
    unvouched.update({launch: n for launch, n in observation.tally.items() if launch.origin is Origin.UNCALLED})
    log = found.case.log
    return sum(count for launch, count in unvouched.items() if not (log and log.identify(launch) in log.scope))


def _missing_occurrences(found: Differences, observation: Observation, missing: list[Missing]) -> list[Occurrence]:
    occurrences = []
    for earlier, each in enumerate(missing):
        position = found.case.recording.offset(observation, each.at) - len(observation.early) + earlier
        called = each.gap or each.launch
        name, operator = called.name or each.launch.name, called.operator or each.launch.operator
        in_doubt = each.ruling.outcome is Outcome.IN_DOUBT
        fault = _fault(each, observation)
        difference = Difference(fault, name or None, position, each.duration_ns, operator or None, in_doubt)
        occurrences.append(Occurrence(difference, each.ruling, each))
    return occurrences


def _fault(missing: Missing, observation: Observation) -> Fault:
    """Returns `no_launch` if the trace would have recorded a call for the launch but has none, else `unrecorded`."""
    launch = missing.launch
    if missing.gap or not observation.has_calls or not launch.name or launch.origin is Origin.UNCALLED:
        return "unrecorded"
    may_be_a_node = launch.is_node or launch.origin is None
    return "unrecorded" if may_be_a_node and observation.replays else "no_launch"


def _with_extra(
    found: Differences, observation: Observation, index: int, missing: list[Occurrence]
) -> list[Occurrence]:
    recording, occurrences = found.case.recording, list(missing)
    for each in found.extra[observation]:
        launch, offset = observation.launches[each.at], recording.offset(observation, each.at)
        earlier = sum(other.missing is not None and other.missing.at <= each.at for other in missing)
        duration = int(recording.events.duration[recording.bounds[index] + offset])
        position = offset - len(observation.early) + earlier
        difference = Difference("unexpected", launch.name, position, duration, launch.operator or None)
        occurrences.append(Occurrence(difference, each.ruling, None))
    return sorted(occurrences, key=lambda each: each.difference.position)


def _correct(round_: Round, differences: list[Difference], ignored: Ignored) -> None:
    """Marks the round as incomplete, and adjusts its corrected time for each difference."""
    round_.complete = False
    round_.extra = sum(each.fault == "unexpected" for each in differences)
    round_.missing = len(differences) - round_.extra
    round_.differences = tuple(differences[:MOST_DIFFERENCES])
    round_.more_differences = _grouped(differences[MOST_DIFFERENCES:], round_.events + round_.missing)
    for each in differences:
        if round_.corrected_ns is not None and not (each.kernel and ignored(each.kernel)):
            sign = -1 if each.fault == "unexpected" else 1
            round_.corrected_ns = None if each.duration_ns is None else round_.corrected_ns + sign * each.duration_ns


def _grouped(differences: list[Difference], launches: int) -> tuple[DifferenceGroup, ...]:
    """Counts the differences in each hundredth of a round, which is enough to draw them and keeps the report small."""
    positions: dict[tuple[int, bool], list[int]] = {}
    for each in differences:
        part = each.position * _PARTS_OF_A_ROUND // launches
        positions.setdefault((part, each.fault == "unexpected"), []).append(each.position)
    return tuple(DifferenceGroup(group[0], len(group), is_extra) for (_, is_extra), group in positions.items())
