"""Recognises common reasons for a difference, such as a fallback to eager mode."""

import re
from collections.abc import Iterator

from msgspec import structs

from tracepipe.comparing.model import KernelChange, Pair, Pattern
from tracepipe.model import Benchmark
from tracepipe.names import kernel_label, listed_names
from tracepipe.prose import duration, listed

_FUSED = re.compile(r"triton_[a-z]{3}_fused|^triton_+\d*$|nvfuser_")
_EAGER = re.compile(r"at::native::|at_cuda_detail::|softmax_warp_")
_FLUSH = re.compile(r"FillFunctor<(?:int|signed char|unsigned char|char)>|^(Memcpy DtoD|Memset)|(?i:flush|clear_?l2)")
_SHORTEST_FLUSH_NS = 8_000
"""Writing a buffer of the size of an L2 cache takes at least this long."""
_SPAN_RATIO = 1.25


def find_patterns(pair: Pair, base: Benchmark, new: Benchmark, threshold: float) -> Iterator[Pattern]:
    added = [each for each in pair.kernels if each.change == "added"]
    removed = [each for each in pair.kernels if each.change == "removed"]
    if (fused := _matching(removed, _FUSED)) and (eager := _eager_growth(pair, 1)) and not _matching(added, _FUSED):
        message = (
            f"NEW likely fell back to eager: it runs {_names(eager)} in place of {_names(fused)}. "
            "Look for a graph break, a recompile limit, or a dispatch mode such as FlopCounterMode."
        )
        yield Pattern("fell_back", message)
    if (fused := _matching(added, _FUSED)) and (eager := _eager_growth(pair, -1)) and not _matching(removed, _FUSED):
        yield Pattern(
            "fused", f"NEW runs the fused {_names(fused)} in place of {_names(eager)}: BASE likely ran eager."
        )
    for side, benchmark, lone in (("BASE", base, removed), ("NEW", new, added)):
        yield from _flush(side, benchmark, lone)
    if pair.metric != "span" and pair.ratio is not None and abs(pair.ratio - 1) < threshold:
        yield from _span(pair.base.span_ns or 0, pair.new.span_ns or 0)
    if base.repeat_ns and new.repeat_ns and base.repeats != new.repeats:
        message = (
            f"BASE repeats its launches {base.repeats:,} times, at {duration(base.repeat_ns)} each, and NEW "
            f"{new.repeats:,} times, at {duration(new.repeat_ns)} each."
        )
        yield Pattern("repeats", message)
    yield from _environment(base, new)


def _matching(kernels: list[KernelChange], pattern: re.Pattern[str]) -> list[KernelChange]:
    return [each for each in kernels if pattern.search(each.name)]


def _eager_growth(pair: Pair, sign: int) -> list[KernelChange]:
    return [each for each in _matching(pair.kernels, _EAGER) if each.change != "same" and each.delta_ns * sign > 0]


def _names(kernels: list[KernelChange]) -> str:
    return listed_names((each.name for each in kernels), 2)


def _flush(side: str, benchmark: Benchmark, lone: list[KernelChange]) -> Iterator[Pattern]:
    launch_ns = {kernel.name: kernel.median_ns for kernel in benchmark.kernels} if lone else {}
    for each in lone:
        if (match := _FLUSH.search(each.name)) and launch_ns.get(each.name, 0) >= _SHORTEST_FLUSH_NS:
            yield Pattern(
                "flush",
                f"Only {side} runs {kernel_label(each.name)}, for {duration(abs(each.delta_ns))}: likely an L2 flush "
                f"in the window. --ignore '{match[0]}' leaves its time out, though the caches still differ.",
            )
            return


def _span(before: int, after: int) -> Iterator[Pattern]:
    if max(before, after) > _SPAN_RATIO * min(before, after):
        cause = "CUDA graphs, or less launch overhead" if after < before else "more launch overhead, or no CUDA graph"
        message = (
            f"The device time is the same, but from first start to last end a round spans {duration(after)} in NEW and "
            f"{duration(before)} in BASE: likely {cause}."
        )
        yield Pattern("span", message)


def _environment(base: Benchmark, new: Benchmark) -> Iterator[Pattern]:
    before, after = (structs.asdict(each.environment) | each.precision for each in (base, new))
    changed = [
        f"{key} {old} to {after[key]}" for key, old in before.items() if old and after.get(key) not in (None, old)
    ]
    if changed:
        yield Pattern("environment", f"The set-up changed, which may explain a difference: {listed(changed, 8)}.")
