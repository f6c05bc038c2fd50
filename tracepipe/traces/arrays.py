"""Small operations on numpy columns. Callers run them on many traces at once, as most traces are tiny."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Small = NDArray[np.int8]
Mask = NDArray[np.bool_]


def nanoseconds(microseconds: NDArray[np.float64]) -> Ints:
    """Converts to whole nanoseconds. The fraction is converted separately, to keep a large timestamp's last digit."""
    whole = np.floor(microseconds)
    return whole.astype(np.int64) * 1000 + np.rint((microseconds - whole) * 1000).astype(np.int64)


def starts_of_runs(values: NDArray[Any]) -> Mask:
    """True where a value differs from the one before it."""
    first = np.ones(len(values), bool)
    first[1:] = values[1:] != values[:-1]
    return first


def sums(group: Ints, values: Ints, groups: int) -> Ints:
    """Exact sums by group."""
    totals = np.zeros(groups, np.int64)
    np.add.at(totals, group, values)
    return totals


def maxima(group: Ints, values: Ints, groups: int, default: int = 0) -> Ints:
    """The largest value of each group, or the default if that is larger."""
    largest = np.full(groups, default)
    np.maximum.at(largest, group, values)
    return largest
