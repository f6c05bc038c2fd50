"""Whether the rounds of two runs differ by more than each run's rounds do among themselves."""

from collections.abc import Sequence

from tracepipe.comparing.mann_whitney import p_different, p_less
from tracepipe.comparing.noise import LARGE_CHANGE
from tracepipe.model import median

SIGNIFICANCE = 0.05
FEWEST_ROUNDS = 4
"""With three a side, no outcome of the test is significant."""
_RANGES_APART = 3
"""Too few rounds to test are clearly apart if the gap between the runs is this many times as wide as either run."""
TWOFOLD = 2


def p_value_of(base: Sequence[int], new: Sequence[int]) -> float | None:
    """None if there are too few rounds to test."""
    return p_different(base, new) if min(len(base), len(new)) >= FEWEST_ROUNDS else None


def are_far_apart(base: Sequence[int], new: Sequence[int]) -> bool:
    """Whether the difference is so far beyond the noise that it counts at any number of rounds.

    A cold round is slow, and never fast. So if both the median and the fastest round doubled, the rest may scatter.
    """
    fast, slow = sorted((base, new), key=lambda times: median(times) or 0)
    if min(slow) >= TWOFOLD * min(fast) and (median(slow) or 0) >= TWOFOLD * (median(fast) or 0):
        return True
    gap, widest = min(slow) - max(fast), max(max(each) - min(each) for each in (base, new))
    return max(len(base), len(new)) > 1 and gap >= max(LARGE_CHANGE * max(fast), _RANGES_APART * widest)


def rule_out(base: Sequence[int], new: Sequence[int], change: float) -> bool:
    """Whether a change of this share would have shown, either way."""
    floor, ceiling = ([time * (1 + sign * change) for time in base] for sign in (-1, 1))
    return max(p_less(floor, new), p_less(new, ceiling)) < SIGNIFICANCE
