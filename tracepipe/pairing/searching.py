"""Searches a log for rounds whose launches it does not list in a row."""

from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise

import numpy as np

from tracepipe.pairing.counting import code_points
from tracepipe.traces.arrays import Ints

_PLACES = 16
"""How many starting positions to try. A log repeats itself, so more would take time and find nothing new."""


def has_in_any_order(log: str, launches: str) -> bool:
    """Whether some stretch of the log has exactly these launches in any order, as when several threads log."""
    weights, totals = _running_totals(log)
    stretches = totals[len(launches) :] - totals[: max(0, len(totals) - len(launches))]
    return bool((stretches == weights[code_points(launches)].sum()).any())


@lru_cache(1)
def _running_totals(log: str) -> tuple[Ints, Ints]:
    """A random weight for each kernel, and their sum up to each launch. Equal sums then mean equal counts."""
    codes = code_points(log)
    weights = np.random.default_rng(0).integers(1 << 62, size=int(codes.max()) + 1)
    return weights, np.concatenate([[0], np.cumsum(weights[codes])])


def enclosing_stretch(log: str, launches: str, longest: int) -> str | None:
    """The shortest stretch of the log that has the launches in order, if it is no longer than `longest`."""
    known = bisect_left(range(len(launches)), True, key=lambda last: launches[: last + 1] not in log)
    stretches, start = [], len(log)
    for _ in range(_PLACES):
        start = log.rfind(launches[:known], 0, start + known - 1)
        if start < 0:
            break
        stop = start + known
        for launch in launches[known:]:
            if not (stop := log.find(launch, stop, start + longest) + 1):
                break
        else:
            stretches.append(log[start:stop])
    return min(stretches, key=len, default=None)


def split_before(stretch: str, rounds: list[str]) -> list[str]:
    """Cuts a stretch that has the rounds' launches in order before the first launch of each round."""
    starts, at = [], -1
    for launches in rounds:
        starts.append(at := stretch.index(launches[0], at + 1))
        for launch in launches[1:]:
            at = stretch.index(launch, at + 1)
    return [stretch[start:stop] for start, stop in pairwise([*starts, len(stretch)])]
