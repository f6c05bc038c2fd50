"""Measures the time in which the device should have been working, and the trace shows nothing."""

from statistics import median_low

import numpy as np
from msgspec import Struct

from tracepipe.matching.decision import Outcome, decide
from tracepipe.model import Round
from tracepipe.observing.observations import Observation
from tracepipe.observing.recording import Recording
from tracepipe.observing.timeline import idle_before
from tracepipe.traces.arrays import Ints
from tracepipe.traces.table import Origin, Role
from tracepipe.witnesses.clock import COPY_HOLE_NS, HOLE_NS, WAIT_NS
from tracepipe.witnesses.suspicions import IdleTime
from tracepipe.witnesses.testimony import Case

_NEVER = 1 << 62


class Idle(Struct, frozen=True, gc=False):
    """The total length of the holes in a round's replays, and the round's longest wait at a synchronise."""

    holes_ns: int
    wait_ns: int

    @property
    def may_hide_nodes(self) -> bool:
        return self.holes_ns > 0 or self.wait_ns >= WAIT_NS


class Unexplained(Struct, frozen=True):
    """The rounds with unexplained time, how much the median round has, and whether most of that is inside graphs."""

    rounds: list[int]
    idle_ns: int
    is_in_graphs: bool


def measure_idle_time(recording: Recording) -> dict[int, Idle]:
    idle = {}
    for observation in recording.observations:
        shortest = _shortest_holes(observation) if observation.replays else None
        for index in observation.rounds:
            holes = 0 if shortest is None else _holes_ns(recording, index, shortest)
            idle[index] = Idle(holes, max([0, *[each.wait_ns for each in recording.syncs[index]]]))
    return idle


def find_unexplained_time(case: Case, measured: dict[int, Idle], rounds: list[Round]) -> Unexplained | None:
    """Looks for unexplained idle time in the complete rounds. In the others, the lost kernels explain it."""
    idle = {index: each.holes_ns + each.wait_ns for index, each in measured.items() if rounds[index].complete}
    typical = IdleTime(median_low(idle.values()), median_low([rounds[index].busy_ns for index in idle]))
    if decide(typical, case).outcome is Outcome.EXPLAINED:
        return None
    rulings = {index: decide(IdleTime(idle[index], rounds[index].busy_ns), case) for index in sorted(idle)}
    affected = [index for index, ruling in rulings.items() if ruling.outcome is Outcome.IN_DOUBT]
    return Unexplained(
        affected, typical.idle_ns, 2 * median_low([measured[index].holes_ns for index in idle]) > typical.idle_ns
    )


def _shortest_holes(observation: Observation) -> Ints:
    """For each event of the round, how long a pause before it must be to count as a hole.

    Only a pause between two nodes of a replay can be a hole.
    """
    shortest = {launch: HOLE_NS if launch.origin is Origin.NODE else _NEVER for launch in observation.tally}
    recorded = [each for each in observation.launches if not each.is_gap] if observation.gaps else observation.launches
    holes = np.fromiter(map(shortest.__getitem__, recorded), np.int64, len(recorded))
    if copies := {launch for launch in shortest if launch.call is Role.COPY_LAUNCH}:
        is_copy = np.fromiter(map(copies.__contains__, recorded), bool, len(recorded))
        holes = np.maximum(holes, COPY_HOLE_NS * (is_copy | np.roll(is_copy, 1)))
    return np.append(np.full(len(observation.early), _NEVER), holes)


def _holes_ns(recording: Recording, round_: int, shortest: Ints) -> int:
    """Adds up a round's holes. A graph may wait for other streams, so only time in which nothing at all ran counts."""
    start, end = recording.intervals(round_, 0, len(shortest))
    order = np.argsort(start, kind="stable")
    idle = idle_before(start[order], end[order])
    return int(idle[idle >= shortest[order]].sum())
