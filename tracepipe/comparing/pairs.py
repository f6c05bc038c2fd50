"""Compares one benchmark in two runs: in one metric, and like kinds of work against each other."""

from msgspec import structs

from tracepipe.comparing.kernels import kernel_changes
from tracepipe.comparing.kinds import like_kinds
from tracepipe.comparing.model import KindPair, Pair, Pattern, Side, Verdict
from tracepipe.comparing.patterns import find_patterns
from tracepipe.comparing.verdict import FEWEST_ROUNDS, judge_benchmarks
from tracepipe.metrics import retimed
from tracepipe.model import Benchmark, median
from tracepipe.prose import counted

_URGENCY: tuple[Verdict, ...] = ("slower", "faster", "inconclusive", "same")
_ONLY_THE_SUM = (
    "The sums of the kernels are compared, as a saved report does not show how the ignored ones overlapped the others. "
    "Analyse its traces again with --ignore to compare in another metric."
)


def compare_benchmarks(base: Benchmark, new: Benchmark, threshold: float) -> Pair:
    if base.metric != new.metric:
        base, new = retimed(base, "sum"), retimed(new, "sum")
    pair = _by_kind(base, new, threshold) if max(len(base.kinds), len(new.kinds)) > 1 else None
    return pair or _as_a_whole(base, new, threshold)


def note_fallback(pair: Pair, metric: str) -> Pair:
    if pair.metric != metric:
        pair.patterns.append(Pattern("metric", _ONLY_THE_SUM))
    return pair


def side_of(benchmark: Benchmark) -> Side:
    complete = benchmark.complete_rounds
    span, in_doubt = median([each.span_ns for each in complete]), benchmark.doubt is not None
    return Side(benchmark.name, benchmark.rank, benchmark.time_ns, span, len(benchmark.rounds), len(complete), in_doubt)


def _as_a_whole(base: Benchmark, new: Benchmark, threshold: float) -> Pair:
    judgement, changes = judge_benchmarks(base, new, threshold), kernel_changes(base, new, threshold)
    pair = Pair(new.name, new.rank, *judgement, side_of(base), side_of(new), [], changes, new.metric)
    pair.patterns = list(find_patterns(pair, base, new, threshold))
    return pair


def _by_kind(base: Benchmark, new: Benchmark, threshold: float) -> Pair | None:
    """The kind with the most urgent verdict speaks for the benchmark. None if no kind has rounds enough for one."""
    partners = like_kinds(base, new)
    pairs = [_as_a_whole(each.base, each.new, threshold) for each in partners]
    judged = [each for each in pairs if min(each.base.complete_rounds, each.new.complete_rounds) >= FEWEST_ROUNDS]
    if not judged:
        return None
    deciding = min(judged, key=lambda each: _URGENCY.index(each.verdict))
    kinds = [
        KindPair(each.kind.title, pair.verdict, pair.ratio, pair.base, pair.new, pair is deciding)
        for each, pair in zip(partners, pairs, strict=True)
    ]
    result = structs.replace(deciding, kinds=kinds)
    for side, benchmark in (("BASE", base), ("NEW", new)):
        if alone := len(benchmark.kinds) - len(partners):
            message = f"Only {side} has {counted(alone, 'further kind')} of work, which could not be compared."
            result.patterns.append(Pattern("kinds", message))
    return result
