"""Measures the time in which the device should have been working, and the trace shows nothing."""

from statistics import median_low

import numpy as np
from msgspec import Struct

from tracepipe.matching.decision import Outcome, decide
from tracepipe.model import Round
from tracepipe.observing.observations import Observation
from tracepipe.observing.timeline import idle_before
from tracepipe.traces.arrays import Mask
from tracepipe.traces.table import Origin
from tracepipe.witnesses.clock import HOLE_NS
from tracepipe.witnesses.suspicions import IdleTime
from tracepipe.witnesses.testimony import Case


class Unexplained(Struct, frozen=True):
    """The rounds with unexplained time, how much the median round has, and whether most of that is inside graphs."""

    rounds: list[int]
    idle_ns: int
    is_in_graphs: bool


def find_unexplained_time(case: Case, rounds: list[Round]) -> Unexplained | None:
    """Only complete rounds are asked about: a lost kernel has its finding, and explains the time that it leaves."""
    holes, idle = {}, {}
    for observation in case.recording.observations:
        follows_a_node = _follows_a_node(observation) if observation.replays else None
        for index in observation.rounds:
            if rounds[index].complete:
                holes[index] = 0 if follows_a_node is None else _holes_ns(case, index, follows_a_node)
                idle[index] = holes[index] + max([0, *(each.wait_ns for each in case.recording.syncs[index])])
    if not idle:
        return None
    typical = IdleTime(median_low(idle.values()), median_low([rounds[index].busy_ns for index in idle]))
    if decide(typical, case).outcome is Outcome.EXPLAINED:
        return None
    rulings = {index: decide(IdleTime(idle[index], rounds[index].busy_ns), case) for index in sorted(idle)}
    affected = [index for index, ruling in rulings.items() if ruling.outcome is Outcome.IN_DOUBT]
    return Unexplained(affected, typical.idle_ns, 2 * median_low(holes.values()) > typical.idle_ns)


def _follows_a_node(observation: Observation) -> Mask:
    """For each event of the round, whether it is a graph's node and not the first."""
    nodes = {launch for launch in observation.tally if launch.origin is Origin.NODE}
    launches = (*observation.early, *observation.launches)
    gaps = [len(observation.early) + at for at in observation.gaps]
    return np.delete(np.fromiter(map(nodes.__contains__, launches), bool, len(launches)), gaps)


def _holes_ns(case: Case, round_: int, follows_a_node: Mask) -> int:
    """A graph may wait for other streams, so a hole counts only while nothing else of the round runs."""
    start, end = case.recording.intervals(round_, 0, len(follows_a_node))
    order = np.argsort(start, kind="stable")
    idle = idle_before(start[order], end[order])[follows_a_node[order]]
    return int(idle[idle >= HOLE_NS].sum())
