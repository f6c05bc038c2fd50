"""Looks for one round in a log that does not have its launches in a row."""

from bisect import bisect_left

import numpy as np

MOST_LOST = 0.25
"""A stretch of the log that is longer than a round by more than this share is taken for other work."""
_PLACES = 16
"""How many places to try. A log repeats itself, so further ones add time and nothing new."""


def has_in_any_order(log: str, launches: str) -> bool:
    """Whether some stretch of the log has just these launches, as it does when threads log in another order."""

    def codes(text: str) -> np.ndarray:
        return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)

    # With a random weight for each kernel, equal sums mean equal counts.
    weights = np.random.default_rng(0).integers(1 << 62, size=ord(max(log)) + 1)
    totals = np.concatenate([[0], np.cumsum(weights[codes(log)])])
    stretches = totals[len(launches) :] - totals[: max(0, len(totals) - len(launches))]
    return bool((stretches == weights[codes(launches)].sum()).any())


def enclosing_stretch(log: str, launches: str, gaps: int) -> str | None:
    """The shortest stretch of the log that has the launches in order, with a few more between them."""
    known = bisect_left(range(len(launches)), True, key=lambda last: launches[: last + 1] not in log)
    longest = len(launches) + gaps + max(1, int(len(launches) * MOST_LOST))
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
