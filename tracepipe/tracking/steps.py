"""Decides which changes of a series are real. Indexes here count only the runs whose time is trusted."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from statistics import median

from tracepipe.comparing.launches import RunSummary, launch_alike
from tracepipe.comparing.mann_whitney import p_different
from tracepipe.comparing.noise import (
    FEWEST_RUNS,
    LARGE_CHANGE,
    SMALL_CHANGE,
    Margin,
    machine_part_of_copies,
    margin_between,
    margin_for,
    noise_margin,
    usual,
)
from tracepipe.comparing.rounds import TWOFOLD
from tracepipe.tracking.change_points import propose_changes
from tracepipe.tracking.model import Step

_FALSE_ALARMS = 0.002
"""The Mann-Whitney test's significance level for a whole series. It is divided by the number of runs."""
_RUNS_TO_JUDGE_STABILITY = 10


def find_steps(runs: Sequence[RunSummary]) -> tuple[list[Step], Step | None]:
    """Returns the confirmed changes, and an unconfirmed one if only the last run stands out."""
    times, relaunched = [each.time_ns for each in runs], _changes_of_launches(runs)
    # `propose_changes` misses a short level at either end, and a slow drift, so places near the ends are tried too.
    near_the_ends = {1, 2, *(len(runs) - 2**power for power in range(len(runs).bit_length()))}
    edges = sorted({0, len(runs), *propose_changes(times), *relaunched, *near_the_ends} & set(range(len(runs) + 1)))

    @cache
    def weakness(start: int, edge: int, stop: int) -> float:
        """Returns 0 for a real change, and otherwise a number that grows as the change shrinks."""
        if _is_real(runs, times, start, edge, stop) or (
            edge in relaunched and _follows_launches(runs[start:edge], runs[edge:stop])
        ):
            return 0
        low, high = sorted([median(times[start:edge]), median(times[edge:stop])])
        return low / high

    # Dropping one edge changes the levels beside its neighbours, so the weakest is dropped one at a time.
    while any(weaknesses := list(map(weakness, edges, edges[1:], edges[2:]))):
        del edges[1 + weaknesses.index(max(weaknesses))]
    steps = [_step(runs, *triple) for triple in zip(edges, edges[1:], edges[2:], strict=False)]
    return steps, _unconfirmed(runs, edges[-2]) if runs else None


def _changes_of_launches(runs: Sequence[RunSummary]) -> set[int]:
    """Returns the runs at which the launches changed.

    The set is empty if they keep changing anyway, as with an autotuner or with sizes that depend on the data.
    """
    edges = [place for place, pair in enumerate(pairwise(runs), 1) if not launch_alike(pair)]
    returns = Counter((runs[place].kernels, runs[place].grids) for place in ([0, *edges] if edges else ()))
    keeps_returning = max(returns.values(), default=0) > 2
    never_settles = len(runs) >= _RUNS_TO_JUDGE_STABILITY and 2 * len(edges) > len(runs)
    return set() if keeps_returning or never_settles else set(edges)


def _follows_launches(before: Sequence[RunSummary], after: Sequence[RunSummary]) -> bool:
    """Whether the time changed along with the launches. One run is enough, unless earlier runs had such times too."""
    old, new = [each.time_ns for each in before], median(each.time_ns for each in after)
    is_familiar = len(old) >= FEWEST_RUNS and sorted(old)[len(old) // 10] <= new <= sorted(old)[-1 - len(old) // 10]
    return not is_familiar and margin_between(before[-1:], after[:1]).is_passed_by(median(old), new)


def _is_real(runs: Sequence[RunSummary], times: list[int], start: int, edge: int, stop: int) -> bool:
    before, after = times[start:edge], times[edge:stop]
    if abs(median(after) / median(before) - 1) < SMALL_CHANGE:
        return False
    short, long = sorted((before, after), key=len)
    if len(short) < FEWEST_RUNS and not (start == 0 if short is before else stop == len(times)):
        return False
    if len(short) == 1 and not _is_enough_alone(short[0], long, is_first=edge == 1):
        return False
    # Three quarters of the shorter level must lie beyond the noise, so that outliers cannot fake a change.
    level = median(long)
    nearest = sorted(short, reverse=median(short) < level)[len(short) // 4]
    if (nearest - level) * (median(short) - level) <= 0:
        return False
    least = min(noise_margin(long), noise_margin(before, after), _margin_from_run_to_run(before, after))
    margin = Margin(least, "runs", machine_part_of_copies(runs[start:edge], runs[edge:stop]))
    is_beyond_noise = margin.is_passed_by(*((nearest, level) if short is before else (level, nearest)))
    return is_beyond_noise or p_different(before, after) < _FALSE_ALARMS / len(times)


def _is_enough_alone(time: int, others: list[int], is_first: bool) -> bool:
    """Whether a single run at either end is enough to show a change.

    It may just have been disturbed, unless it takes twice or half as long as the others. A disturbance never makes a
    run faster, so a first run that is clearly faster counts too.
    """
    least, most = min(usual(others)), max(usual(others))
    if len(others) == 1 and not is_first:
        return False
    is_fast_start = is_first and len(others) > 1 and time * (1 + LARGE_CHANGE) < min(others)
    return is_fast_start or not least / TWOFOLD < time < most * TWOFOLD


def _margin_from_run_to_run(*levels: list[int]) -> float:
    """Returns a margin from the differences between neighbouring runs, which a slow drift does not inflate."""
    squares = [(later / earlier - 1) ** 2 / 2 for times in levels for earlier, later in pairwise(times)]
    return margin_for(squares, len(squares))


def _unconfirmed(runs: Sequence[RunSummary], start: int) -> Step | None:
    level, last = runs[start:-1], runs[-1]
    if not level:
        return None
    stands_out = margin_between(level, [last]).is_passed_by(median(each.time_ns for each in level), last.time_ns)
    return _step(runs, start, len(runs) - 1, len(runs)) if stands_out else None


def _step(runs: Sequence[RunSummary], start: int, edge: int, stop: int) -> Step:
    """Builds the change at `edge`. It is explained from the nearest run on each side that is typical of its level."""
    before, after = (round(median(each.time_ns for each in side)) for side in (runs[start:edge], runs[edge:stop]))

    def typical(places: range, level: int) -> int:
        return min(places, key=lambda place: max(abs(runs[place].time_ns - level), abs(after - before) / 4))

    old, new = typical(range(edge - 1, start - 1, -1), before), typical(range(edge, stop), after)
    return Step(edge, after / before, before, after, not launch_alike([runs[old], runs[new]]), (old, new))
