"""The launch calls: the host's own record that something was launched, and where in the order."""

from functools import partial

from tracepipe.observing.observations import Observation
from tracepipe.traces.table import Origin, Role
from tracepipe.witnesses.suspicions import LaunchedEarly, ShortOfPeer, Suspicion, Unanswered
from tracepipe.witnesses.testimony import Case, Stance, Testimony

_says = partial(Testimony, "launch_calls")
_UNANSWERED = "the trace holds its launch call but no device record"


def testify(suspicion: Suspicion, case: Case) -> Testimony | None:
    match suspicion:
        case Unanswered(gap) if gap.call is Role.FILL_LAUNCH:
            return _says(Stance.EXPLAINS, "a fill of no bytes leaves no record")
        case Unanswered():
            return _says(Stance.PROVES, _UNANSWERED)
        case ShortOfPeer():
            return _of_shortfall(suspicion)
        case LaunchedEarly(observation, index):
            return _of_early_event(observation, index, case)
    return None


def _of_shortfall(shortfall: ShortOfPeer) -> Testimony | None:
    part, peer = shortfall.part, shortfall.peer
    ours, theirs = part.observation, peer.observation
    if not shortfall.is_counterpart:
        return _says(Stance.EXPLAINS, "the host launched several graphs")
    # A round with no graph at all is not excused: a paused profiler loses a replay together with its call.
    if ours.captured != theirs.captured or (ours.replays and theirs.replays and ours.replays != theirs.replays):
        return _says(Stance.EXPLAINS, "the rounds launched or captured different numbers of graphs")
    is_unanswered_fill = not part.is_replay and all(each.in_gap for each in shortfall.absences)
    if is_unanswered_fill and ours.operators == theirs.operators and part.has_the_sizes_of(peer):
        return _says(Stance.PROVES, _UNANSWERED)
    return None


def _of_early_event(observation: Observation, index: int, case: Case) -> Testimony | None:
    others = [each for each in case.recording.observations if each.has_calls and not each.is_empty]
    names = [launch.name for launch in (*observation.early[index:], *observation.launches)]
    for other in others:
        is_alike = other.operators == observation.operators and len(other.launches) >= len(names)
        if is_alike and [launch.name for launch in other.launches[-len(names) :]] == names:
            return _says(Stance.RULES_OUT, "another round has its call", other.rounds[:1])
    # A kernel from an API that is not recorded has no call either, and need not open every round.
    has_unrecorded_api = any(
        launch.origin is Origin.UNCALLED and not launch.operator for each in others for launch in each.tally
    )
    clean = next((each for each in others if not each.early), None)
    if clean is not None and not has_unrecorded_api:
        return _says(Stance.PROVES, "other rounds open with no such event", clean.rounds[:1])
    return None
