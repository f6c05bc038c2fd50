"""Finds the calls of a timing loop, which most harnesses run in one session with an L2 flush before each."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tracepipe.traces.arrays import Mask
from tracepipe.traces.flushes import FEWEST_CALLS, stretches_between, with_sleeps_and_barriers
from tracepipe.traces.table import Origin, Role, Rows, Site

_Names = tuple[str | None, ...]
"""The names of some launches, with None for a gap."""
_Span = tuple[int, int]


class Loop(NamedTuple):
    """A timing loop among a round's launches.

    `calls` holds the start and stop index of each timed call. `set_apart` selects the flushes, and the sleeps and
    barriers beside them.
    """

    calls: list[_Span]
    set_apart: Mask


class _Stretch(NamedTuple):
    """The launches between two flushes. `places` and `names` cover only those that are used to compare calls."""

    start: int
    stop: int
    places: list[int]
    names: _Names

    @property
    def follows_a_flush(self) -> bool:
        return self.start > 0

    def only(self, kept: list[bool]) -> "_Stretch":
        places = [at for at, is_kept in zip(self.places, kept, strict=True) if is_kept]
        names = tuple(name for name, is_kept in zip(self.names, kept, strict=True) if is_kept)
        return self._replace(places=places, names=names)


def find_loop(launches: Rows, is_flush: Mask, sites: list[Site]) -> Loop | None:
    """Returns the loop, or None unless the same launches follow each flush and the round has no other kernels.

    `launches` holds a round's device events and gaps.
    """
    own = [sites[each] for each in launches.site.tolist()]
    set_apart = with_sleeps_and_barriers(own, is_flush)
    stretches = _stretches(own, (launches.origin == Origin.GAP).tolist(), set_apart)
    uses = Counter(each.names for each in stretches if each.follows_a_flush)
    if uses.total() < FEWEST_CALLS:
        return None
    call = max(uses, key=lambda each: (uses[each], -len(each)))
    # A harness may copy inputs and results between calls, so a copy counts only if the typical call has it too.
    stretches = [
        each.only([own[at].role <= Role.KERNEL or own[at].name in call for at in each.places]) for each in stretches
    ]
    odd = [each for each in stretches if not _is_whole_calls(each.names, call)]
    are_short_calls = all(each.follows_a_flush and Counter(each.names) < Counter(call) for each in odd)
    if not any(call) or not are_short_calls or 2 * len(odd) >= uses.total():
        return None
    between = Counter(after.start - before.stop for before, after in pairwise(stretches)).most_common(1)[0][0]
    return Loop([span for each in stretches for span in _calls(each, call, between)], set_apart)


def _stretches(launches: list[Site], is_gap: list[bool], set_apart: Mask) -> list[_Stretch]:
    """Splits the launches at the flushes. Fill calls without a device event are ignored, as they may write nothing."""
    stretches = []
    for start, stop in stretches_between(set_apart):
        places = [at for at in range(start, stop) if launches[at].role is not Role.FILL_LAUNCH]
        names = tuple(None if is_gap[at] else launches[at].name for at in places)
        stretches.append(_Stretch(start, stop, places, names))
    return stretches


def _is_whole_calls(stretch: _Names, call: _Names) -> bool:
    """Whether the stretch could be a whole number of calls. A gap may stand for any launch, or for a lost flush."""
    recorded, wanted = Counter(filter(None, stretch)), Counter(filter(None, call))
    times = len(stretch) // max(1, len(call))
    surplus = sum(max(0, count - times * wanted[name]) for name, count in recorded.items())
    return recorded.total() <= times * len(call) and surplus <= times * call.count(None)


def _calls(stretch: _Stretch, call: _Names, between: int) -> Iterator[_Span]:
    """Yields the start and stop of each call in the stretch that becomes a round.

    The call right after a flush always does. Further calls are warm-up, unless they lost launches or follow a flush
    that was lost. `between` is how many launches are set apart between two calls.
    """
    places, names, at = stretch.places, stretch.names, 0
    if stretch.follows_a_flush:
        at = len(call)
        yield stretch.start, places[at - 1] + 1 if len(places) >= at else stretch.stop
    while at < len(places):
        flush, following = names[at : at + between], names[at + between : at + between + len(call)]
        follows_a_lost_flush = not any(flush) and _fits(following, call)
        at += between * follows_a_lost_flush
        own = slice(at, at + len(call))
        if follows_a_lost_flush or not all(names[own]):
            yield places[at], places[own][-1] + 1
        at = own.stop


def _fits(names: _Names, call: _Names) -> bool:
    return len(names) == len(call) and all(None in pair or pair[0] == pair[1] for pair in zip(names, call, strict=True))
