"""Compares one benchmark between BASE and NEW, in the same metric and for each kind of work separately."""

from collections.abc import Sequence

from msgspec import structs

from tracepipe.comparing.kernels import kernel_changes
from tracepipe.comparing.kinds import LikeKinds, has_kinds, like_kinds, runs_by_kind
from tracepipe.comparing.model import KindPair, Pair, Pattern, Side, Verdict
from tracepipe.comparing.noise import SMALL_CHANGE
from tracepipe.comparing.patterns import find_patterns
from tracepipe.comparing.rounds import FEWEST_ROUNDS
from tracepipe.comparing.verdict import Sample, judge, samples
from tracepipe.metrics import recurring_fills, retimed
from tracepipe.model import Benchmark
from tracepipe.names import WHOLE_REPLAY
from tracepipe.prose import counted

_URGENCY: tuple[Verdict, ...] = ("slower", "faster", "inconclusive", "same")
_ONLY_THE_SUM = (
    "The sums of the kernels are compared, as a saved report does not show how the ignored ones overlapped the others. "
    "Analyse its traces again with --ignore to compare in another metric."
)


def compare_benchmarks(base: Sequence[Benchmark], new: Sequence[Benchmark], threshold: float | None) -> Pair:
    """Compares the benchmark's runs on each side, given oldest first. `threshold` is the user's, as a fraction."""
    if len({each.metric for each in (*base, *new)}) > 1:
        base, new = ([retimed(each, "sum") for each in side] for side in (base, new))
    before, after = samples(base, new)
    pair = _as_a_whole(before, after, threshold)
    if any(has_kinds(each.typical) for each in (before, after)):
        pair = _by_kind(before, after, pair, threshold)
    if reason := _why_split_differently(before.typical, after.typical):
        pair.verdict, pair.reason = "inconclusive", reason
    return pair


def note_fallback(pair: Pair, metric: str) -> Pair:
    if pair.metric != metric:
        pair.patterns.append(Pattern("metric", _ONLY_THE_SUM))
    return pair


def side_of(benchmark: Benchmark, runs: int = 1) -> Side:
    rounds = len(benchmark.rounds), len(benchmark.complete_rounds)
    span, in_doubt = benchmark.median_in("span"), benchmark.doubt is not None
    return Side(benchmark.name, benchmark.rank, benchmark.time_ns, span, *rounds, in_doubt, runs)


def _as_a_whole(before: Sample, after: Sample, threshold: float | None) -> Pair:
    judgement, base, new = judge(before, after, threshold), before.typical, after.typical
    pair = Pair(
        name=new.name,
        rank=new.rank,
        verdict=judgement.verdict,
        reason=judgement.reason,
        ratio=judgement.ratio,
        p_value=judgement.p_value,
        base=side_of(base, len(before.runs)),
        new=side_of(new, len(after.runs)),
        patterns=[],
        kernels=kernel_changes(base, new, threshold or SMALL_CHANGE),
        metric=new.metric,
        threshold=judgement.threshold,
    )
    pair.patterns = list(find_patterns(pair, base, new, threshold or SMALL_CHANGE))
    return pair


def _by_kind(before: Sample, after: Sample, whole: Pair, threshold: float | None) -> Pair:
    """Compares each kind of work. The benchmark gets the verdict that comes first in `_URGENCY`."""
    base, new = before.typical, after.typical
    partners = like_kinds(base, new)
    if not partners and base.kinds and new.kinds:
        return structs.replace(whole, verdict="inconclusive", reason="BASE and NEW have no kind of work in common")
    old_runs, new_runs = (runs_by_kind(side.typical, side.runs) for side in (before, after))
    pairs = [
        _as_a_whole(*samples(old_runs[each.base.rounds[0].number], new_runs[each.new.rounds[0].number]), threshold)
        for each in partners
    ]
    judged = [pair for each, pair in zip(partners, pairs, strict=True) if _can_decide(each, pair, threshold)]
    # Work that NEW added to some of its steps shows up as a new kind, and must not be excused as a different mix.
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


def _can_decide(kinds: LikeKinds, pair: Pair, threshold: float | None) -> bool:
    """Whether a kind may decide the verdict. One with too few rounds to test may do so only if it is slower."""
    before, after = kinds.base.round_times(), kinds.new.round_times()
    is_slower = pair.verdict == "slower" or min(after) > max(before) * (1 + (threshold or SMALL_CHANGE))
    return min(len(before), len(after)) >= FEWEST_ROUNDS or is_slower


def _why_split_differently(base: Benchmark, new: Benchmark) -> str | None:
    """Returns why the times cannot be compared, or None if they can.

    One side may have timed its graphs as spans, or may count a fill that the other left out as its L2 flush.
    """
    if len({any(each.name.startswith(WHOLE_REPLAY) for each in side.kernels) for side in (base, new)}) > 1:
        return "only one side recorded the nodes of its graphs; record both with --cuda-graph-trace=node"
    for side, cut, other in (("BASE", base.cut, new), ("NEW", new.cut, base)):
        if cut and cut.at_flushes and not (other.cut and other.cut.set_apart) and recurring_fills(other):
            return f"only {side} could be cut into calls at its L2 flush; --whole-files compares both uncut"
    return None
