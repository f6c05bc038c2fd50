"""Compares a part with one peer: could they be the same work, and where would the absent launches go?"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING

from tracepipe.matching.alignment import place
from tracepipe.matching.sides import GAP_SYMBOL, HOLE, Side
from tracepipe.observing.observations import Launch, excess
from tracepipe.observing.parts import Part
from tracepipe.witnesses.suspicions import Absence

if TYPE_CHECKING:
    from rapidfuzz.distance import Editops

_NAME = itemgetter(0)

Known = list[tuple[Hashable, int]]
"""The identity and position of each absent launch that earlier peers showed."""


def has_more(counts: Mapping[Hashable, int], other: Mapping[Hashable, int]) -> bool:
    """Whether the first has more of anything. Unlike `excess`, it stops at the first difference."""
    for identity, count in counts.items():  # noqa: SIM110 (this is called for every pair, and `any` is twice as slow)
        if count > other.get(identity, 0):
            return True
    return False


def differ_by_absences(ours: Side, theirs: Side) -> bool:
    """Whether the two could be one list of launches, from which each lost some. If not, they are different work.

    The peer can have lost something only where a gap shows it, or where no call would: in a graph, or without calls.
    """
    part, peer = ours.part, theirs.part
    if not has_more(part.counts, peer.counts):
        return True
    if ours.called or theirs.gaps:
        surplus = excess(part.counts, peer.counts)
        if sum(count for identity, count in surplus.items() if identity in ours.called) > theirs.gaps:
            return False
        # Losing a launch that has no call leaves no gap, so the part may be shorter by as many as the peer has of them.
        if sum(surplus.values()) <= theirs.gaps and 0 <= len(peer.launches) - len(part.launches) <= theirs.uncalled:
            return True
    # The same code captured at another size keeps most of its names and few of its grids.
    if 2 * len(part.sizes & peer.sizes) <= len(ours.names & theirs.names):
        return False
    return not _has_substitution(ours, theirs)


def _has_substitution(ours: Side, theirs: Side) -> bool:
    """Whether some place has one kernel in our list and another in theirs, with no gap to hold the absent one."""
    any_grid = _kernels_at_other_sizes(ours, theirs)
    our_symbols, their_symbols = ours.symbols(any_grid), theirs.symbols(any_grid)
    # Two gaps may hide different kernels, so they must not match each other.
    matchable = their_symbols
    if ours.has_gaps_or_holes and theirs.has_gaps_or_holes:
        matchable = [GAP_SYMBOL - 1 if symbol == GAP_SYMBOL else symbol for symbol in their_symbols]
    our_stop = their_stop = 0
    for block in _longest_common_subsequence()(our_symbols, matchable).as_matching_blocks():
        our_start, their_start = block.a, block.b
        both_differ = our_start > our_stop and their_start > their_stop
        if both_differ and GAP_SYMBOL not in our_symbols[our_stop:our_start] + their_symbols[their_stop:their_start]:
            return True
        our_stop, their_stop = our_start + block.size, their_start + block.size
    return False


@cache
def _longest_common_subsequence() -> "Callable[[list[int], list[int]], Editops]":
    """Imports rapidfuzz on first use, as sound benchmarks never need it."""
    from rapidfuzz.distance import LCSseq

    return LCSseq.editops


def _kernels_at_other_sizes(ours: Side, theirs: Side) -> frozenset[str]:
    """The kernels of which each side has a grid that the other lacks. In a replay, those are different nodes."""
    our_sizes, their_sizes = ours.part.sizes, theirs.part.sizes
    if ours.part.is_replay:
        return frozenset()
    return frozenset(map(_NAME, our_sizes - their_sizes)).intersection(map(_NAME, their_sizes - our_sizes))


def new_absences(part: Part, peer: Part, ours: list[Launch], known: Known) -> list[Absence]:
    """The launches that the peer has and the part lacks, apart from those that earlier peers showed.

    For each `known` absence, one launch of that kernel is left out: the one at the same position, if there is one.
    """
    absences = place(ours, peer.launches, part.identify, excess(peer.counts, part.counts), {}).absences
    if part.is_replay:
        holes = [at for at, launch in enumerate(ours) if launch is HOLE]
        absences = [Absence(each.source, each.at - bisect_left(holes, each.at), False) for each in absences]
    places, left = set(known), Counter(identity for identity, _ in known)
    identified = [(peer.identify(peer.launches[each.source]), each) for each in absences]
    fresh = []
    for identity, absence in sorted(identified, key=lambda pair: (pair[0], pair[1].at) not in places):
        left[identity] -= 1
        if left[identity] < 0:
            fresh.append(absence)
    return sorted(fresh)
