"""Proposes the places at which a series of times changes its level."""

import numpy as np
from numpy.typing import NDArray

from tracepipe.comparing.noise import SMALL_CHANGE

_FARTHEST_SIGMAS = 3
"""A run that is further from its level costs no more than this, so that an outlier cannot pay for a change."""
_COST_OF_A_CHANGE = 12
"""In squared sigmas. A level that comes and goes needs three runs to pay for both changes."""
_LEAST_SIGMA = SMALL_CHANGE / 5
"""Nothing is gained by seeing smaller steps than those that count."""
_SIGMA_OF_MEDIAN_STEP = 1.048
"""For normal noise, the standard deviation over the median size of the step from one run to the next."""


def propose_changes(times: list[int]) -> list[int]:
    """The first run of each new level, in the division that costs least."""
    if len(times) < 2:
        return []
    logs = np.log(times)
    sigma = max(_LEAST_SIGMA, _SIGMA_OF_MEDIAN_STEP * float(np.quantile(np.abs(np.diff(logs)), 0.5, method="lower")))
    values = logs / sigma
    levels = np.unique(np.rint(values * 4)) / 4
    return _cheapest_division(np.minimum((values[:, None] - levels) ** 2, _FARTHEST_SIGMAS**2))


def _cheapest_division(costs: NDArray[np.float64]) -> list[int]:
    """Viterbi's algorithm, over a table of what each run costs at each level."""
    totals = costs.copy()
    for run in range(1, len(costs)):
        totals[run] += np.minimum(totals[run - 1], totals[run - 1].min() + _COST_OF_A_CHANGE)
    is_better_to_change = totals > totals.min(axis=1, keepdims=True) + _COST_OF_A_CHANGE
    starts, last = list[int](), len(costs) - 1
    while len(earlier := np.flatnonzero(is_better_to_change[:last, totals[last].argmin()])):
        last = int(earlier[-1])
        starts.insert(0, last + 1)
    return starts
