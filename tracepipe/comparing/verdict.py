"""Decides whether a benchmark's time changed from the runs of BASE to those of NEW."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from tracepipe.comparing.launches import summarize
from tracepipe.comparing.model import Verdict
from tracepipe.comparing.noise import (
    FEWEST_RUNS,
    LARGE_CHANGE,
    SMALL_CHANGE,
    Margin,
    margin_between,
    start_of_last_level,
    usual,
)
from tracepipe.comparing.rounds import FEWEST_ROUNDS, SIGNIFICANCE, are_far_apart, p_value_of, rule_out
from tracepipe.model import Benchmark
from tracepipe.prose import counted, percent


class Sample(NamedTuple):
    """The runs of one side that count, oldest first, and the one of them whose time is their median."""

    runs: Sequence[Benchmark]
    typical: Benchmark


class Judgement(NamedTuple):
    """A verdict with its reason. `threshold` is the smallest change that would have counted."""

    verdict: Verdict
    reason: str
    ratio: float | None = None
    p_value: float | None = None
    threshold: float | None = None


def samples(base: Sequence[Benchmark], new: Sequence[Benchmark]) -> tuple[Sample, Sample]:
    """Picks the runs that count on each side. Of two median runs, the one nearer to the other side is typical."""
    base, new = _most_trusted(base), _most_trusted(new)
    if len(base) > 1:
        base = base[start_of_last_level(list(map(summarize, base))) :]
    before, after = min(product(_middle(base), _middle(new)), key=lambda pair: abs(_time(pair[0]) - _time(pair[1])))
    return Sample(base, before), Sample(new, after)


def judge(base: Sample, new: Sample, threshold: float | None) -> Judgement:
    """Returns the verdict. `threshold` is the user's, as a fraction. Without one, the noise between runs decides."""
    sides = {"BASE": base.typical, "NEW": new.typical}
    if untimed := [side for side, each in sides.items() if each.time_ns is None]:
        return Judgement("inconclusive", f"{' and '.join(untimed)} had no complete round")
    if not base.typical.time_ns:
        return Judgement("inconclusive", "the time of BASE is zero")
    if threshold is None:
        margin = margin_between(*(list(map(summarize, side.runs)) for side in (base, new)))
    else:
        margin = Margin(threshold, "threshold")
    p_value = p_value_of(base.typical.round_times(), new.typical.round_times())
    verdict, reason = _verdict(base, new, margin, p_value)
    if verdict != "inconclusive" and not _holds_in_every_reading(verdict, base.typical, new.typical, margin):
        doubted = " and ".join(side for side, each in sides.items() if each.doubt)
        verdict, reason = (
            "inconclusive",
            f"the time of {doubted} is in doubt, and the verdict depends on its true value",
        )
    return Judgement(verdict, reason, _time(new.typical) / _time(base.typical), p_value, margin.least)


def _verdict(base: Sample, new: Sample, margin: Margin, p_value: float | None) -> tuple[Verdict, str]:
    before, after = _time(base.typical), _time(new.typical)
    old_rounds, new_rounds = base.typical.round_times(), new.typical.round_times()
    change = percent(after / before - 1)
    # With enough runs, the noise between them includes that of their rounds.
    are_runs_enough = margin.basis == "runs" and len(base.runs) >= FEWEST_RUNS

    if round(abs(after / before - 1), 12) < _least_to_mention(margin):
        unnoticed = margin.least if margin.basis == "threshold" else LARGE_CHANGE
        if p_value is None and not are_runs_enough:
            return "inconclusive", f"it takes {FEWEST_ROUNDS} complete rounds on each side to rule out a change"
        if are_runs_enough or rule_out(old_rounds, new_rounds, unnoticed):
            return "same", f"the change is under {_least_to_mention(margin) * 100:g}%"
        return "inconclusive", f"the rounds vary enough to hide a change of {unnoticed * 100:g}%; record more rounds"
    if not margin.is_passed_by(before, after):
        return _within_the_margin(base, new, margin)
    is_significant = p_value is not None and p_value < SIGNIFICANCE
    if not (is_significant or are_runs_enough or are_far_apart(old_rounds, new_rounds)):
        if p_value is None:
            return "inconclusive", f"a change of {change} needs {FEWEST_ROUNDS} complete rounds on each side to count"
        return "inconclusive", f"the rounds vary too much to confirm a change of {change}; record more rounds"
    if margin.basis != "threshold" and abs(after / (_time(base.runs[-1]) or 1) - 1) < SMALL_CHANGE:
        return "inconclusive", "the change is already in the latest run of BASE; more runs would settle it"
    grounds = {
        "threshold": f"and the threshold is {margin.least * 100:g}%",
        "launches": "and the kernels, their counts or their grids changed too",
        "runs": f"beyond the noise among {counted(len(base.runs) + len(new.runs), 'run')}",
        "one_run": "which is more than the noise between two runs of the same code",
    }
    return "slower" if after > before else "faster", f"the time changed by {change}, {grounds[margin.basis]}"


def _within_the_margin(base: Sample, new: Sample, margin: Margin) -> tuple[Verdict, str]:
    before, after = _time(base.typical), _time(new.typical)
    change, times = percent(after / before - 1), list(map(_time, base.runs))
    if len(times) >= FEWEST_RUNS and min(usual(times)) <= after <= max(usual(times)):
        return "same", f"the time lies among those of the {len(times):,} runs of BASE"
    if margin._replace(copies_ns=0).is_passed_by(before, after):
        return "inconclusive", (
            f"the change of {change} is mostly in copies to or from the host, whose speed depends on the machine; "
            "give a --threshold to judge it"
        )
    return "inconclusive", (
        f"runs of the same code can differ by {change}, so only a change of {percent(margin.least)} counts; "
        "more runs would settle it"
    )


def _least_to_mention(margin: Margin) -> float:
    return margin.least if margin.basis == "threshold" else SMALL_CHANGE


def _holds_in_every_reading(verdict: Verdict, base: Benchmark, new: Benchmark, margin: Margin) -> bool:
    if not (base.doubt or new.doubt):
        return True
    (base_least, base_most), (new_least, new_most) = _time_range(base), _time_range(new)
    lowest, highest = new_least / base_most - 1, new_most / base_least - 1 if base_least else math.inf
    if verdict == "same":
        return max(-lowest, highest) < _least_to_mention(margin)
    return (lowest if verdict == "slower" else -highest) >= margin.least


def _time_range(benchmark: Benchmark) -> tuple[float, float]:
    if benchmark.doubt is None:
        return _time(benchmark), _time(benchmark)
    return benchmark.doubt.least_ns or 0, benchmark.doubt.most_ns or math.inf


def _most_trusted(runs: Sequence[Benchmark]) -> Sequence[Benchmark]:
    """Returns the runs whose time is certain, or else those that have any time, or else the last run."""
    timed = [each for each in runs if each.time_ns is not None]
    return [each for each in timed if each.doubt is None] or timed or runs[-1:]


def _middle(runs: Sequence[Benchmark]) -> list[Benchmark]:
    ordered = sorted(runs, key=_time)
    return ordered[(len(runs) - 1) // 2 : len(runs) // 2 + 1]


def _time(benchmark: Benchmark) -> int:
    return benchmark.time_ns or 0
