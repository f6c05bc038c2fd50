"""The Mann-Whitney U test, which chooses between the exact and the approximate method as SciPy does.

SciPy itself is not used, because importing it would take longer than a whole comparison."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

_LARGEST_EXACT = 8


def p_different(first: Sequence[float], second: Sequence[float]) -> float:
    """Returns the two-sided p-value, which is small if the samples differ in either direction."""
    return min(1.0, 2 * min(p_less(first, second), p_less(second, first)))


def p_less(first: Sequence[float], second: Sequence[float]) -> float:
    """Returns the one-sided p-value, which is small if the first sample tends to be smaller than the second."""
    ordered = sorted(second)
    wins = sum(bisect_left(ordered, value) + bisect_right(ordered, value) for value in first) / 2
    m, n = sorted((len(first), len(second)))
    ties = sum(count**3 - count for count in Counter([*first, *second]).values())
    if m <= _LARGEST_EXACT and not ties:
        return _orders_with_at_most(m, n)[int(wins)] / math.comb(m + n, m)
    variance = m * n / 12 * (m + n + 1 - ties / ((m + n) * (m + n - 1)))
    return math.erfc((m * n / 2 - wins - 0.5) / math.sqrt(2 * variance)) / 2 if variance > 0 else 1.0


@lru_cache(64)
def _orders_with_at_most(m: int, n: int) -> list[int]:
    """Returns, for each U, how many orderings of m and n values give at most that U.

    These are the running sums of the coefficients of a Gaussian binomial.
    """
    orders = [1] + [0] * (m * n)
    for step in range(1, m + 1):
        for u in reversed(range(n + step, len(orders))):
            orders[u] -= orders[u - n - step]
        for u in range(step, len(orders)):
            orders[u] += orders[u - step]
    return list(accumulate(orders))
