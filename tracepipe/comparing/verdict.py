"""Whether two samples of times differ."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tracepipe.comparing.mann_whitney import p_different, p_less
from tracepipe.comparing.model import Verdict
from tracepipe.model import Benchmark, median
from tracepipe.prose import counted, percent

SIGNIFICANCE = 0.05
FEWEST_ROUNDS = 4
"""With three a side, no outcome is significant."""


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    ratio: float | None
    p_value: float | None


def judge_benchmarks(base: Benchmark, new: Benchmark, threshold: float) -> Judgement:
    """A verdict on a time that is in doubt stands only if every reading of that time gives it."""
    judgement = judge(base.round_times(), new.round_times(), threshold)
    doubted = [side for side, each in (("BASE", base), ("NEW", new)) if each.doubt]
    if not doubted or judgement.verdict == "inconclusive":
        return judgement
    (base_least, base_most), (new_least, new_most) = _time_range(base), _time_range(new)
    lowest, highest = new_least / base_most, new_most / base_least if base_least else math.inf
    holds = {
        "faster": highest <= 1 - threshold,
        "slower": lowest >= 1 + threshold,
        "same": lowest > 1 - threshold and highest < 1 + threshold,
    }
    if holds[judgement.verdict]:
        return judgement
    reason = f"the time of {' and '.join(doubted)} is in doubt, and the verdict depends on which reading is right"
    return judgement._replace(verdict="inconclusive", reason=reason)


def _time_range(benchmark: Benchmark) -> tuple[float, float]:
    if benchmark.doubt is None:
        return benchmark.time_ns or 0, benchmark.time_ns or 0
    return benchmark.doubt.least_ns or 0, benchmark.doubt.most_ns or math.inf


def judge(base: Sequence[int], new: Sequence[int], threshold: float) -> Judgement:
    """`same` needs evidence of its own: that a change as large as the threshold would have shown, either way."""
    before, after = median(base), median(new)
    ratio = after / before if before and after is not None else None
    if short := [
        f"{side} has {counted(len(times), 'complete round')}"
        for side, times in (("BASE", base), ("NEW", new))
        if len(times) < FEWEST_ROUNDS
    ]:
        return Judgement("inconclusive", f"{' and '.join(short)}; a verdict needs {FEWEST_ROUNDS} a side", ratio, None)
    if ratio is None:
        return Judgement("inconclusive", "BASE takes no time", None, None)

    p_value = p_different(base, new)
    if p_value < SIGNIFICANCE and round(abs(ratio - 1), 12) >= threshold:
        reason = f"the median changed by {percent(ratio - 1)}, beyond the noise"
        return Judgement("slower" if ratio > 1 else "faster", reason, ratio, p_value)
    floor, ceiling = ([time * (1 + sign * threshold) for time in base] for sign in (-1, 1))
    if max(p_less(floor, new), p_less(new, ceiling)) < SIGNIFICANCE and abs(ratio - 1) < threshold:
        return Judgement("same", f"any change is under {threshold * 100:g}%", ratio, p_value)
    reason = f"the noise could hide a change of {threshold * 100:g}%; record more rounds"
    return Judgement("inconclusive", reason, ratio, p_value)
