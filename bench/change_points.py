"""Scores the change-point method on simulated series: `python -m bench.change_points`.

If ruptures is installed, its kernel method is scored too.
"""

import random
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from tracepipe.comparing.launches import RunSummary
from tracepipe.tracking.steps import find_steps

SERIES = 300
CASES: dict[str, tuple[int, dict[int, float]]] = {
    "false alarms": (100, {}),
    "2.5% step": (100, {50: 1.025}),
    "5% step, five runs ago": (100, {95: 1.05}),
    "3% step beside a 50% step": (100, {30: 1.5, 70: 1.03}),
    "20% for four runs": (100, {50: 1.2, 54: 1 / 1.2}),
    "20% step in six runs": (6, {3: 1.2}),
}
"""The number of runs, and the factor by which the time changes at some of them."""


def simulated(rng: random.Random, runs: int, steps: dict[int, float]) -> list[int]:
    """The noise is 1%, and 3% of the runs are outliers of 3 to 15%."""
    times, level = [], 1e6
    for run in range(runs):
        level *= steps.get(run, 1)
        times.append(round(level * rng.gauss(1, 0.01) * (rng.uniform(1.03, 1.15) if rng.random() < 0.03 else 1)))
    return times


def ours(times: list[int]) -> list[int]:
    return [step.run for step in find_steps([RunSummary(time, 1, 1, 0, 0) for time in times])[0]]


def kernel_method(times: list[int]) -> list[int]:
    import ruptures

    return ruptures.KernelCPD("rbf").fit(np.log(times)).predict(pen=4)[:-1]


def score(method: Callable[[list[int]], list[int]], runs: int, steps: dict[int, float]) -> float:
    """The share of series in which all steps are found to within three runs; without steps, in which any is."""
    rng = random.Random(0)
    found = [method(simulated(rng, runs, steps)) for _ in range(SERIES)]
    return (
        sum(bool(each) and all(min(abs(run - step) for run in each) <= 3 for step in steps) for each in found) / SERIES
    )


if __name__ == "__main__":
    for method in [ours, kernel_method] if find_spec("ruptures") else [ours]:
        print(method.__name__, {title: f"{score(method, *case):.1%}" for title, case in CASES.items()})
