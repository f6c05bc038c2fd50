"""Works out how large a difference between two sets of runs must be to be more than noise.

The rounds of one process agree far better than separate processes do, so rounds say nothing about this noise.
"""

import math
from collections.abc import Sequence
from statistics import median
from typing import Literal, NamedTuple

from tracepipe.comparing.launches import RunSummary, launch_alike
from tracepipe.comparing.mann_whitney import p_different

SMALL_CHANGE = 0.02
"""The smallest change that ever counts."""
LARGE_CHANGE = 0.10
"""Processes that ran the same code on H100s differed by up to 6%, so a change beyond this needs no second run."""
_SIGMAS = LARGE_CHANGE / SMALL_CHANGE
"""The noise is assumed to be SMALL_CHANGE until runs show otherwise. It has rare large outliers, hence five sigmas."""
_COPY_NOISE_OF_ONE_RUN = 1.0
"""Each generation of PCIe doubles the speed of copies to and from the host."""
_COPY_NOISE_OF_SEVERAL_RUNS = 0.25
"""Two machines of one model differed by 21%, and all runs of a side may be from one machine."""
_RUNS_SIGNIFICANCE = 0.01
"""Reaching this p-value takes five runs on each side, or fewer on one side and more on the other."""
FEWEST_RUNS = 3
"""From this many runs on, a side's own range says something about the noise."""

Basis = Literal["threshold", "launches", "runs", "one_run"]


class Margin(NamedTuple):
    """How large a change must be to count.

    `least` is the smallest such change, as a fraction, and `basis` says where that number comes from. `copies_ns` is
    the part of the change that may only be due to another machine's speed at copying to and from the host.
    """

    least: float
    basis: Basis
    copies_ns: float = 0

    def is_passed_by(self, before: float, after: float) -> bool:
        """Whether the time changed by at least the margin, both with and without the change in the copies."""
        change, own = after / before - 1, (after - self.copies_ns) / before - 1
        return change * own > 0 and round(min(abs(change), abs(own)), 12) >= self.least


def margin_between(base: Sequence[RunSummary], new: Sequence[RunSummary]) -> Margin:
    """Returns the margin that applies if the user gave no threshold."""
    copies_ns = machine_part_of_copies(base, new)
    if launch_alike(base) and not any(launch_alike([*base, each]) for each in new):
        return Margin(SMALL_CHANGE, "launches", copies_ns)
    if len(base) == len(new) == 1:
        return Margin(LARGE_CHANGE, "one_run", copies_ns)
    before, after = ([each.time_ns for each in side] for side in (base, new))
    if min(len(base), len(new)) >= FEWEST_RUNS and p_different(before, after) < _RUNS_SIGNIFICANCE:
        return Margin(SMALL_CHANGE, "runs", copies_ns)
    margin = noise_margin(before, after)
    # However NEW's runs scatter, they show a change if even the nearest of them is beyond the noise of BASE.
    level = median(before) or 1
    nearest = max(min(after) / level - 1, 1 - max(after) / level)
    return Margin(min(margin, own) if nearest >= (own := noise_margin(before)) else margin, "runs", copies_ns)


def noise_margin(*sides: Sequence[int]) -> float:
    """Returns the smallest change that exceeds the scatter of these runs, as a fraction.

    Unlike the error of a mean, it does not keep shrinking with more runs, because a side's runs often share a machine.
    """
    squares = []
    for times in sides:
        middle = median(times) or 1
        squares += [(time / middle - 1) ** 2 for time in usual(times)]
    return margin_for(squares, len(squares) - len(sides))


def margin_for(squared_deviations: Sequence[float], degrees_of_freedom: int) -> float:
    """Returns the margin for these deviations. The assumed noise, SMALL_CHANGE, counts as one more measurement."""
    sigma = math.sqrt((SMALL_CHANGE**2 + sum(squared_deviations)) / (1 + degrees_of_freedom))
    return max(SMALL_CHANGE, _SIGMAS * sigma)


def usual(times: Sequence[int]) -> list[int]:
    """Returns the times without the tenth that is furthest from the median, if there are at least four.

    Otherwise one disturbed run would widen the margin so much that real changes go unnoticed.
    """
    middle = median(times)
    outliers = math.ceil(len(times) / 10) if len(times) > FEWEST_RUNS else 0
    return sorted(times, key=lambda time: abs(time - middle))[: len(times) - outliers]


def machine_part_of_copies(base: Sequence[RunSummary], new: Sequence[RunSummary]) -> float:
    """Returns the change in the time of host copies that a different machine could explain, in nanoseconds.

    The code is responsible if the number of copies changed, and for any change beyond what machines differ by.
    """
    if base[-1].copies != new[-1].copies:
        return 0
    before, after = (median(each.copies_ns for each in side) for side in (base, new))
    factor = 1 + (_COPY_NOISE_OF_SEVERAL_RUNS if len(base) >= FEWEST_RUNS else _COPY_NOISE_OF_ONE_RUN)
    return min(max(after, before / factor), before * factor) - before


def start_of_last_level(runs: Sequence[RunSummary]) -> int:
    """Returns the index of the first run since the time last changed. Earlier runs would be mistaken for noise."""
    if len(runs) < 2:
        return 0
    times = [each.time_ns for each in runs]
    split = min(range(1, len(runs)), key=lambda split: _scatter(times[:split]) + _scatter(times[split:]))
    return split + start_of_last_level(runs[split:]) if _is_a_step(runs[:split], runs[split:]) else 0


def _scatter(times: Sequence[int]) -> float:
    middle = median(times)
    return sum(abs(time - middle) for time in times)


def _is_a_step(earlier: Sequence[RunSummary], later: Sequence[RunSummary]) -> bool:
    """Whether the time really changed between the earlier and the later runs.

    If the launches are the same, that takes three later runs, or two if the change is large.
    """
    margin = margin_between(earlier[-1:], later)
    before, after = (median(each.time_ns for each in side) for side in (earlier, later))
    if not before:
        return True
    if margin.basis == "launches" and not any(launch_alike([each, later[0]]) for each in earlier):
        return margin.is_passed_by(before, after)
    margin = margin_between(earlier, later)
    least = margin.least if len(later) >= FEWEST_RUNS else max(margin.least, LARGE_CHANGE)
    return len(later) > 1 and margin._replace(least=least).is_passed_by(before, after)
