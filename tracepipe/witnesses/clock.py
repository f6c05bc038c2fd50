"""The clock as a witness: work that the profiler lost still took time."""

import sys
from collections import Counter
from collections.abc import Hashable
from functools import partial
from itertools import groupby

from tracepipe.observing.recording import Mistimed, Recording
from tracepipe.observing.timeline import Timeline
from tracepipe.prose import duration
from tracepipe.witnesses.suspicions import IdleTime, ShortOfPeer, Suspicion, WrongDuration
from tracepipe.witnesses.testimony import Case, Stance, Testimony

HOLE_NS = 5_000
"""The nodes of a sound graph follow each other within a microsecond or two."""
COPY_HOLE_NS = 20_000
"""A copy node runs on another engine, and handing over to it or back takes about 10 us."""
WAIT_NS = 100_000
"""In sound recordings, a synchronise outlasted the work by at most 83 us."""
WAIT_RATIO = 2
"""A wait must also be this many times the other replay's, which shows what waiting costs on that machine."""
FITTING_SHARE = 0.5
"""Durations vary, so absent nodes count as fitting into a pause of this share of their time in the other replay."""
IDLE_SHARE = 0.25
"""In sound recordings, holes in graphs came to at most 15% of the busy time."""
DRIFT_SHARE = 0.01
"""The device's clock may run this much faster than the host's: some milliseconds in each second."""

_says = partial(Testimony, "clock")


def testify(suspicion: Suspicion, case: Case) -> Testimony | None:
    match suspicion:
        case ShortOfPeer(part) if part.is_replay:
            return _of_short_replay(suspicion, case.recording)
        case IdleTime(idle_ns, busy_ns) if idle_ns <= max(WAIT_NS, IDLE_SHARE * busy_ns):
            return _says(Stance.RULES_OUT, "sound recordings have as much idle time")
        case WrongDuration(event):
            return _of_duration(event)
    return None


def _of_short_replay(shortfall: ShortOfPeer, recording: Recording) -> Testimony | None:
    ours = Timeline(recording, shortfall.part, shortfall.round)
    theirs = Timeline(recording, shortfall.peer, shortfall.peer_round)
    if _could_not_have_fitted(shortfall, ours, theirs):
        return _says(Stance.RULES_OUT, "the absent nodes could not have fitted in the time that passed")
    for at, run in groupby(shortfall.absences, key=lambda each: each.at):
        sources = [each.source for each in run]
        if not (needed := FITTING_SHARE * theirs.time_alone(sources[0], sources[-1] + 1)):
            continue
        if at < len(ours.idle):
            # A pause for handing over to the copy engine shows in the other replay too, and is subtracted.
            usual = max(theirs.idle[sources[0] : sources[-1] + 2])
            if ours.idle[at] - (usual if HOLE_NS <= usual < COPY_HOLE_NS else 0) >= max(HOLE_NS, needed):
                return _says(Stance.PROVES, f"the replay has a hole of {duration(int(ours.idle[at]))} in its place")
        elif ours.wait_ns and ours.wait_ns >= max(WAIT_NS, needed, WAIT_RATIO * (theirs.wait_ns or 0)):
            return _says(Stance.PROVES, f"the host waited {duration(ours.wait_ns)} after the last recorded node")
    return None


def _could_not_have_fitted(shortfall: ShortOfPeer, ours: Timeline, theirs: Timeline) -> bool:
    """Whether the replay was too short to have run the absent nodes.

    That is so if one node is too long for every pause in which it could have run, or if all are too long for all pauses
    together. Equal nodes cannot be told apart, so each is given the shortest duration and any position among them.
    """
    nodes = list(map(shortfall.peer.identify, shortfall.peer.launches))
    absent = Counter(nodes[each.source] for each in shortfall.absences)
    shortest: dict[Hashable, int] = {}
    for at, node in enumerate(nodes):
        if node in absent:
            shortest[node] = min(theirs.time_alone(at, at + 1), shortest.get(node, sys.maxsize))
    ends = (set(nodes[: absent.total()]), ours.room_before), (set(nodes[-absent.total() :]), ours.room_after)
    for node in absent:
        room = max([ours.idle.max(), *(room for possible, room in ends if node in possible)])
        if room < FITTING_SHARE * shortest[node]:
            return True
    room = ours.idle.sum() + sum(room for possible, room in ends if not possible.isdisjoint(absent))
    return bool(room < FITTING_SHARE * sum(shortest[node] * count for node, count in absent.items()))


def _of_duration(event: Mistimed) -> Testimony:
    if event.is_untimed:
        fact = "a timestamp or duration that is zero, negative or no number"
    elif event.encloses_others:
        fact = "a duration that encloses the next three launches on the same stream"
    elif event.overrun_ns > WAIT_NS + DRIFT_SHARE * event.host_ns:
        fact = "a duration that is longer than the host waited for it, from the first launch to the synchronise"
    else:
        return _says(Stance.RULES_OUT, "the two clocks can differ by as much")
    return _says(Stance.PROVES, fact)
