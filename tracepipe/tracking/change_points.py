"""Proposes the places at which a series of times changes its level."""

import numpy as np
from numpy.typing import NDArray

from tracepipe.comparing.noise import SMALL_CHANGE

_FARTHEST_SIGMAS = 3
"""A run's cost is capped at this distance from its level, so that one outlier cannot justify a change."""
_COST_OF_A_CHANGE = 12
"""This is in squared sigmas. A temporary level takes two changes, so it must last three runs to be worth their cost."""
_LEAST_SIGMA = SMALL_CHANGE / 5
"""The noise is assumed to be at least this, as there is no use in proposing steps that are too small to count."""
_SIGMA_OF_MEDIAN_STEP = 1.048
"""For normal noise, the standard deviation divided by the median size of the step from one run to the next."""


def propose_changes(times: list[int]) -> list[int]:
    """Divides the times into levels at the least cost, and returns the index at which each new level starts."""
    if len(times) < 2:
        return []
    logs = np.log(times)
    sigma = max(_LEAST_SIGMA, _SIGMA_OF_MEDIAN_STEP * float(np.quantile(np.abs(np.diff(logs)), 0.5, method="lower")))
    values = logs / sigma
    levels = np.unique(np.rint(values * 4)) / 4
    return _cheapest_division(np.minimum((values[:, None] - levels) ** 2, _FARTHEST_SIGMAS**2))


def _cheapest_division(costs: NDArray[np.float64]) -> list[int]:
    """Returns the start of each new level, by Viterbi's algorithm on a table of what each run costs at each level."""
    totals = costs.copy()
    for run in range(1, len(costs)):
        totals[run] += np.minimum(totals[run - 1], totals[run - 1].min() + _COST_OF_A_CHANGE)
    is_better_to_change = totals > totals.min(axis=1, keepdims=True) + _COST_OF_A_CHANGE
    starts, last = list[int](), len(costs) - 1
    while len(earlier := np.flatnonzero(is_better_to_change[:last, totals[last].argmin()])):
        last = int(earlier[-1])
        starts.insert(0, last + 1)
    return starts
