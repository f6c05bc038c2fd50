"""The recording process as a witness. Under some versions of CUPTI, its sessions lose their first records.

`observing/sessions.py` works out what the sessions of one process show about each other.
"""

from functools import partial

from tracepipe.manifest import Head
from tracepipe.witnesses.suspicions import LostHead, ShortOfPeer, Suspicion
from tracepipe.witnesses.testimony import Case, Stance, Testimony

_says = partial(Testimony, "process")


def testify(suspicion: Suspicion, case: Case) -> Testimony | None:
    match suspicion:
        case LostHead(round_):
            return _of_head(case.heads[round_])
        case ShortOfPeer(part, round_, peer) if part.is_replay:
            if case.heads.get(round_) == "cut" and part.positions[0] == 0 and part.is_tail_of(peer):
                return _of_head("cut")
        case ShortOfPeer(part, _, peer) if not part.observation.has_calls:
            rounds, earliest = part.observation.rounds, peer.observation.rounds[0]
            if case.recording.opening.issuperset(rounds) and earliest < rounds[-1] and part.is_tail_of(peer):
                return _says(Stance.PROVES, "the round is the tail of an earlier one", (earliest, rounds[-1]))
    return None


def _of_head(head: Head) -> Testimony | None:
    if head == "whole":
        return _says(Stance.RULES_OUT, "this session or a later one of the same process has its first record")
    if head == "cut":
        return _says(Stance.PROVES, "the session opens with the tail of a replay")
    if head == "follows_a_loss":
        fact = "an earlier session of the same process lost its first record, and under this CUPTI all later ones do"
        return _says(Stance.PROVES, fact)
    return None
