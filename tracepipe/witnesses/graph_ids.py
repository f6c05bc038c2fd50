"""Graph ids as a witness: newer versions of torch record which graph each node belongs to."""

from collections.abc import Hashable
from itertools import groupby

from tracepipe.witnesses.suspicions import ShortOfPeer, Suspicion
from tracepipe.witnesses.testimony import Case, Stance, Testimony


def testify(suspicion: Suspicion, case: Case) -> Testimony | None:
    if not isinstance(suspicion, ShortOfPeer) or not (suspicion.part.graph and suspicion.peer.graph):
        return None
    if suspicion.part.graph != suspicion.peer.graph:
        return Testimony("graph_ids", Stance.RULES_OUT, "the replays are of different graphs")
    nodes = list(map(suspicion.peer.identify, suspicion.peer.launches))
    for _, run in groupby(suspicion.absences, key=lambda each: each.at):
        sources = [each.source for each in run]
        if not _may_be_turns_of_a_loop(nodes, sources[0], sources[-1] + 1):
            return Testimony("graph_ids", Stance.PROVES, "another replay with the same graph id has it")
    return None


def _may_be_turns_of_a_loop(nodes: list[Hashable], start: int, stop: int) -> bool:
    """Whether the nodes from `start` to `stop` only repeat those just before or after them."""
    absent = nodes[start:stop]
    for length in range(1, len(absent) + 1):
        turns, rest = divmod(len(absent), length)
        if not rest and (turn := absent[:length]) * turns == absent:
            return turn in (nodes[max(0, start - length) : start], nodes[stop : stop + length])
    return False
