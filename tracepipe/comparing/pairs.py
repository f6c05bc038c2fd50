"""Compares one benchmark in two runs: in one metric, and like kinds of work against each other."""

from msgspec import structs

from tracepipe.comparing.kernels import kernel_changes
from tracepipe.comparing.kinds import LikeKinds, like_kinds
from tracepipe.comparing.model import KindPair, Pair, Pattern, Side, Verdict
from tracepipe.comparing.patterns import find_patterns
from tracepipe.comparing.verdict import FEWEST_ROUNDS, judge_benchmarks
from tracepipe.metrics import recurring_fills, retimed
from tracepipe.model import Benchmark
from tracepipe.prose import counted

_URGENCY: tuple[Verdict, ...] = ("slower", "faster", "inconclusive", "same")
_ONLY_THE_SUM = (
    "The sums of the kernels are compared, as a saved report does not show how the ignored ones overlapped the others. "
    "Analyse its traces again with --ignore to compare in another metric."
)


def compare_benchmarks(base: Benchmark, new: Benchmark, threshold: float) -> Pair:
    if base.metric != new.metric:
        base, new = retimed(base, "sum"), retimed(new, "sum")
    has_kinds = any(len(each.kinds) > 1 or any(kind.is_phase for kind in each.kinds) for each in (base, new))
    pair = _by_kind(base, new, threshold) if has_kinds else _as_a_whole(base, new, threshold)
    if reason := _unlike_cuts(base, new):
        pair.verdict, pair.reason = "inconclusive", reason
    return pair


def note_fallback(pair: Pair, metric: str) -> Pair:
    if pair.metric != metric:
        pair.patterns.append(Pattern("metric", _ONLY_THE_SUM))
    return pair


def side_of(benchmark: Benchmark) -> Side:
    complete = benchmark.complete_rounds
    span, in_doubt = benchmark.median_in("span"), benchmark.doubt is not None
    return Side(benchmark.name, benchmark.rank, benchmark.time_ns, span, len(benchmark.rounds), len(complete), in_doubt)


def _as_a_whole(base: Benchmark, new: Benchmark, threshold: float) -> Pair:
    judgement, changes = judge_benchmarks(base, new, threshold), kernel_changes(base, new, threshold)
    pair = Pair(new.name, new.rank, *judgement, side_of(base), side_of(new), [], changes, new.metric)
    pair.patterns = list(find_patterns(pair, base, new, threshold))
    return pair


def _by_kind(base: Benchmark, new: Benchmark, threshold: float) -> Pair:
    """The kind with the most urgent verdict speaks for the benchmark."""
    partners, whole = like_kinds(base, new), _as_a_whole(base, new, threshold)
    if not partners and base.kinds and new.kinds:
        return structs.replace(whole, verdict="inconclusive", reason="BASE and NEW have no kind of work in common")
    pairs = [_as_a_whole(each.base, each.new, threshold) for each in partners]
    judged = [pair for each, pair in zip(partners, pairs, strict=True) if _speaks(each, threshold)]
    # Work that NEW added to some of its steps is a kind of its own, and no change of the mix.
    has_added_work = any(not kind.is_phase for kind in new.kinds) and len(new.kinds) > len(partners)
    if not judged or (has_added_work and whole.verdict == "slower"):
        return whole
    deciding = min(judged, key=lambda each: _URGENCY.index(each.verdict))
    kinds = [
        KindPair(each.kind.title, pair.verdict, pair.ratio, pair.base, pair.new, pair is deciding)
        for each, pair in zip(partners, pairs, strict=True)
    ]
    result = structs.replace(deciding, kinds=kinds if max(len(base.kinds), len(new.kinds)) > 1 else [])
    for side, benchmark in (("BASE", base), ("NEW", new)):
        if alone := len(benchmark.kinds) - len(partners):
            message = f"Only {side} has {counted(alone, 'further kind')} of work, which could not be compared."
            result.patterns.append(Pattern("kinds", message))
    if has_added_work and result.verdict != "slower":
        result.verdict, result.reason = "inconclusive", "NEW has a kind of work that BASE lacks"
    return result


def _speaks(kinds: LikeKinds, threshold: float) -> bool:
    """A kind with too few rounds for a verdict still makes it inconclusive, if all of NEW's are slower."""
    before, after = kinds.base.round_times(), kinds.new.round_times()
    return min(len(before), len(after)) >= FEWEST_ROUNDS or min(after) > max(before) * (1 + threshold)


def _unlike_cuts(base: Benchmark, new: Benchmark) -> str | None:
    """Why the times cannot be compared, if one side counts a fill that the other set apart as its flush."""
    for side, cut, other in (("BASE", base.cut, new), ("NEW", new.cut, base)):
        if cut and cut.at_flushes and not (other.cut and other.cut.set_apart) and recurring_fills(other):
            return f"only {side} could be cut into calls at its L2 flush; --whole-files compares both uncut"
    return None
