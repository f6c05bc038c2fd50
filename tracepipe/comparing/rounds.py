"""Tests whether the rounds of two runs differ by more than the rounds within each run do."""

from collections.abc import Sequence

from tracepipe.comparing.mann_whitney import p_different, p_less
from tracepipe.comparing.noise import LARGE_CHANGE
from tracepipe.model import median

SIGNIFICANCE = 0.05
FEWEST_ROUNDS = 4
"""With three rounds on each side, no outcome of the test is significant."""
_RANGES_APART = 3
"""Two runs are clearly apart, however few their rounds, if the gap between them is this many times either's range."""
TWOFOLD = 2


def p_value_of(base: Sequence[int], new: Sequence[int]) -> float | None:
    """Returns the Mann-Whitney p-value of the rounds' times, or None if there are too few rounds to test."""
    return p_different(base, new) if min(len(base), len(new)) >= FEWEST_ROUNDS else None


def are_far_apart(base: Sequence[int], new: Sequence[int]) -> bool:
    """Whether the difference is so far beyond the noise that it counts at any number of rounds.

    A cold cache only ever makes a round slower. So it is enough if both the median and the fastest round doubled,
    however much the other rounds scatter.
    """
    fast, slow = sorted((base, new), key=lambda times: median(times) or 0)
    if min(slow) >= TWOFOLD * min(fast) and (median(slow) or 0) >= TWOFOLD * (median(fast) or 0):
        return True
    gap, widest = min(slow) - max(fast), max(max(each) - min(each) for each in (base, new))
    return max(len(base), len(new)) > 1 and gap >= max(LARGE_CHANGE * max(fast), _RANGES_APART * widest)


def rule_out(base: Sequence[int], new: Sequence[int], change: float) -> bool:
    """Whether the rounds are steady enough to rule out a change of this fraction, in either direction."""
    floor, ceiling = ([time * (1 + sign * change) for time in base] for sign in (-1, 1))
    return max(p_less(floor, new), p_less(new, ceiling)) < SIGNIFICANCE
