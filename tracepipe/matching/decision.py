"""Decides whether a suspicion is a fault. Every verdict on a lost launch or a wrong time is made here.

| Suspicion     | Proven by                                         | Dismissed by                                     |
|---------------|---------------------------------------------------|--------------------------------------------------|
| Unanswered    | calls                                             | calls: it is a fill                              |
| ShortOfPeer   | clock: a hole or a wait; graph ids: the same;     | operators, calls or graph ids: they differ;      |
|               | process: a lost head; calls: an unanswered fill   | log: it lists what ran; clock: no time passed    |
| ShortOfList   | log                                               |                                                  |
| BeyondList    | log: an expected list, and a rare launch          | log: any other list                              |
| LaunchedEarly | calls: only some rounds; operators; log           | calls: another round has its call; log: lists it |
| LostHead      | process: it was cut, or an earlier session was    | process: this or a later session is whole        |
| IdleTime      |                                                   | clock: it is short                               |
| WrongDuration | clock                                             | clock: it is within drift                        |

A suspicion that is neither proven nor dismissed is in doubt. Other rounds are not a witness: they raise suspicions,
and give the name and duration of what is missing, but a difference between two rounds proves nothing by itself.
"""

from enum import Enum, auto

from msgspec import Struct

from tracepipe.witnesses import calls, clock, graph_ids, log, operators, process
from tracepipe.witnesses.suspicions import Suspicion
from tracepipe.witnesses.testimony import Case, Stance, Testimony

WITNESSES = (calls.testify, log.testify, operators.testify, graph_ids.testify, clock.testify, process.testify)


class Outcome(Enum):
    PROVEN = auto()
    """This gives an error, and the time is taken from the other rounds."""
    EXPLAINED = auto()
    """This gives no finding."""
    IN_DOUBT = auto()
    """This gives a warning. The time is taken from the fuller rounds, and is marked as doubtful."""


class Ruling(Struct, frozen=True):
    """An outcome with the evidence for it, so that messages and bundles need only read it."""

    outcome: Outcome
    evidence: tuple[Testimony, ...]


def decide(suspicion: Suspicion, case: Case) -> Ruling:
    evidence = tuple(filter(None, [testify(suspicion, case) for testify in WITNESSES]))
    proofs = tuple(each for each in evidence if each.stance is Stance.PROVES)
    if not proofs:
        return Ruling(Outcome.EXPLAINED if evidence else Outcome.IN_DOUBT, evidence)
    # Witnesses that contradict each other must neither fail CI nor let the time pass as trusted.
    if any(each.stance is Stance.RULES_OUT for each in evidence):
        return Ruling(Outcome.IN_DOUBT, evidence)
    return Ruling(Outcome.PROVEN, proofs)
