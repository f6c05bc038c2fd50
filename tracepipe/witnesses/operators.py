"""The host operators, which torch records without CUPTI.

They never prove a loss: the same operators can launch other kernels, for other sizes or while autotuning.
"""

from tracepipe.witnesses.suspicions import LaunchedEarly, ShortOfPeer, Suspicion
from tracepipe.witnesses.testimony import Case, Stance, Testimony


def testify(suspicion: Suspicion, case: Case) -> Testimony | None:
    match suspicion:
        case ShortOfPeer(part, _, peer) if part.observation.kind != peer.observation.kind:
            return Testimony("operators", Stance.EXPLAINS, "the rounds ran different operators")
        case LaunchedEarly(observation, index):
            for launch in observation.early[: index + 1]:
                if launch.name in case.recording.launched_by_operators:
                    fact = "an operator launches that kernel, and none in the trace launched this one"
                    return Testimony(
                        "operators", Stance.PROVES, fact, (case.recording.launched_by_operators[launch.name],)
                    )
    return None
