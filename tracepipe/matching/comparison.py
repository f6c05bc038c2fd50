"""Holds one part against one peer: could they be the same work, and where would the absent launches go?"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable

import numpy as np

from tracepipe.matching.alignment import has_substitution, place
from tracepipe.observing.observations import Launch, excess
from tracepipe.observing.parts import Part
from tracepipe.observing.recording import Recording
from tracepipe.observing.timeline import Timeline
from tracepipe.traces.table import Origin
from tracepipe.witnesses.clock import HOLE_NS, WAIT_NS
from tracepipe.witnesses.suspicions import Absence

_HOLE = Launch("", Origin.GAP)

Known = list[tuple[Hashable, int]]
"""The identity and place of each absence that earlier peers supplied."""


def with_holes(recording: Recording, part: Part, round_: int) -> list[Launch]:
    """A hole in a replay, or a wait at its end, shows where nodes may be absent, as a gap does among calls."""
    launches = list(part.launches)
    if part.is_replay:
        timeline = Timeline(recording, part, round_)
        launches += [_HOLE] * ((timeline.wait_ns or 0) >= WAIT_NS)
        for at in np.flatnonzero(timeline.idle >= HOLE_NS)[::-1].tolist():
            launches.insert(at, _HOLE)
    return launches


def differ_by_absences(part: Part, peer: Part, ours: list[Launch], theirs: list[Launch]) -> bool:
    """Whether the two could be one list of launches, from which each lost some. If not, they are different work.

    The peer can have lost something only where a gap shows it, or where no call would: in a graph, or without calls.
    """
    surplus, peer_gaps = excess(part.counts, peer.counts), len(peer.launches) - peer.recorded
    if not surplus:
        return True
    called = {part.identify(each) for each in set(part.launches) if each.origin is Origin.CALLED}
    if sum(count for identity, count in surplus.items() if identity in called) > peer_gaps:
        return False
    # The part can lack a launch that has no call without a gap, so only the peer's other launches must match in number.
    uncalled = sum(each.origin is Origin.UNCALLED for each in peer.launches) if peer_gaps else 0
    if 0 <= len(peer.launches) - len(part.launches) <= uncalled and sum(surplus.values()) <= peer_gaps:
        return True
    # The same code captured at another size keeps most of its names and few of its grids.
    shared_names = {name for name, _ in part.sizes} & {name for name, _ in peer.sizes}
    if 2 * len(part.sizes & peer.sizes) <= len(shared_names):
        return False
    return not has_substitution(ours, theirs, part.identify)


def has_news(part: Part, peer: Part, known: Known) -> bool:
    return bool(excess(excess(peer.counts, part.counts), Counter(identity for identity, _ in known)))


def new_absences(part: Part, peer: Part, ours: list[Launch], known: Known) -> list[Absence]:
    """What the part lacks of the peer, less as many of each kernel as are known, those at the same places first."""
    absences = place(ours, peer.launches, part.identify, excess(peer.counts, part.counts), {}).absences
    if part.is_replay:
        holes = [at for at, launch in enumerate(ours) if launch is _HOLE]
        absences = [Absence(each.source, each.at - bisect_left(holes, each.at), False) for each in absences]
    places, left = set(known), Counter(identity for identity, _ in known)
    identified = [(peer.identify(peer.launches[each.source]), each) for each in absences]
    fresh = []
    for identity, absence in sorted(identified, key=lambda pair: (pair[0], pair[1].at) not in places):
        left[identity] -= 1
        if left[identity] < 0:
            fresh.append(absence)
    return sorted(fresh)
