"""The launch calls as a witness: they are the host's own record of what was launched, and in which order."""

from functools import partial

from tracepipe.observing.observations import Observation
from tracepipe.traces.table import Role
from tracepipe.witnesses.suspicions import LaunchedEarly, Relation, ShortOfPeer, Suspicion, Unanswered
from tracepipe.witnesses.testimony import Case, Stance, Testimony

_says = partial(Testimony, "launch_calls")
_UNANSWERED = "the trace holds its launch call but no device record"


def testify(suspicion: Suspicion, case: Case) -> Testimony | None:
    match suspicion:
        case Unanswered(gap) if gap.call is Role.FILL_LAUNCH:
            return _says(Stance.EXPLAINS, "a fill of no bytes leaves no record")
        case Unanswered(gap) if gap.error:
            return _says(Stance.PROVES, f"its launch call failed with CUDA error {gap.error}")
        case Unanswered(gap) if gap.is_only_counted:
            return _says(Stance.PROVES, "the grid ids skip a launch there")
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
    if shortfall.relation is Relation.ALIKE_BUT_RECURRING:
        return _says(Stance.RULES_OUT, "other rounds launch the same at that place", ours.rounds[:2])
    if shortfall.relation is Relation.ALIKE:
        return _says(Stance.EXPLAINS, "the host launched several graphs")
    # This does not explain a round with no graph at all, since a paused profiler loses a replay together with its call.
    if ours.captured != theirs.captured or (ours.replays and theirs.replays and ours.replays != theirs.replays):
        return _says(Stance.EXPLAINS, "the rounds launched or captured different numbers of graphs")
    is_unanswered_fill = not part.is_replay and all(each.in_gap for each in shortfall.absences)
    if is_unanswered_fill and ours.operators == theirs.operators and part.has_the_sizes_of(peer):
        return _says(Stance.PROVES, _UNANSWERED)
    return None


def _of_early_event(observation: Observation, index: int, case: Case) -> Testimony | None:
    recording, length = case.recording, len(observation.early) - index + len(observation.launches)
    for other in recording.fullest:
        if other.operators == observation.operators and len(other.launches) >= length:
            own = (*observation.early[index:], *observation.launches)
            if all(ours.name == theirs.name for ours, theirs in zip(own, other.launches[-length:], strict=True)):
                return _says(Stance.RULES_OUT, "another round has its call", other.rounds[:1])
    # A kernel that was launched through an unrecorded API has no call either, so it may well be the round's own.
    if recording.has_unrecorded_api:
        return None
    if clean := recording.without_early_events:
        return _says(Stance.PROVES, "other rounds open with no such event", clean.rounds[:1])
    # One kernel might be launched both with and without a recorded call, but hardly several different ones.
    early = {(launch.name, launch.grid) for launch in observation.early[: index + 1]}
    if len(early) > 1 and early <= {(each.name, each.grid) for each in observation.tally if not each.is_gap}:
        return _says(Stance.PROVES, "recorded calls launch the same kernels later in the round")
    return None
