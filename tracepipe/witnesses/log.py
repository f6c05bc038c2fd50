"""The executor's log as a witness: it has the names and the order of one library's launches."""

from collections import Counter
from functools import partial

from tracepipe.observing.observations import Observation, excess
from tracepipe.pairing.lists import PairedLog
from tracepipe.prose import listed
from tracepipe.witnesses.suspicions import BeyondList, LaunchedEarly, ShortOfList, ShortOfPeer, Suspicion
from tracepipe.witnesses.testimony import Case, Stance, Testimony

_says = partial(Testimony, "log")


def testify(suspicion: Suspicion, case: Case) -> Testimony | None:
    if (log := case.log) is None:
        return None
    match suspicion:
        case ShortOfList(observation) if log.lists[observation.rounds[0]].is_sure:
            return _says(Stance.PROVES, f"the log ({listed(log.paths, 2)}) lists it")
        case BeyondList(key, count):
            return _of_surplus(key, count, log, case)
        case ShortOfPeer(part) if not part.is_replay:  # a replay skips the code that logs
            own = log.list_for(part.observation)
            if own and own.is_bounded and any(log.keys[each.name] in log.scope for each in suspicion.absent):
                return _says(Stance.RULES_OUT, "the log lists just what ran")
        case LaunchedEarly(observation, index):
            return _of_early_event(observation, index, log)
    return None


def _of_surplus(key: str, count: int, log: PairedLog, case: Case) -> Testimony:
    """A launch beyond an expected list is a fault, unless most rounds have it too, as they do a cache flush."""
    having: list[int] = []
    others: list[int] = []
    for each in case.recording.observations if log.is_expected else ():
        if (own := log.list_for(each)) and not each.is_empty:
            beyond = log.recorded(each).get(key, 0) + each.kernel_gaps - own.counts.get(key, 0)
            (having if beyond >= count else others).extend(each.rounds)
    if log.is_expected and len(having) <= len(others):
        fact = f"the expected list ({listed(log.paths, 2)}) does not have it there"
        return _says(Stance.PROVES, fact, tuple(others[: len(having)]))
    return _says(Stance.EXPLAINS, "a log need not cover every library")


def _of_early_event(observation: Observation, index: int, log: PairedLog) -> Testimony | None:
    if (own := log.list_for(observation)) is None:
        return None
    early = [log.keys[launch.name] for launch in observation.early]
    lacking = excess(log.lacking(observation), Counter(early[index + 1 :]))
    in_question = log.scope.intersection(early[: index + 1])
    if sum(lacking.values()) > observation.kernel_gaps and in_question & lacking.keys():
        return _says(Stance.RULES_OUT, "the log lists it in the round")
    # If the early events include every listed kernel, they may be one more repeat in the round, so nothing is proven.
    if own.is_bounded and in_question and not in_question >= own.counts.keys():
        return _says(Stance.PROVES, "the log lists the round without it")
    return None
