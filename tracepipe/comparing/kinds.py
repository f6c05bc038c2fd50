"""Pairs the kinds of work of two runs, so that a different mix of kinds is not mistaken for a change of speed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tracepipe.metrics import retimed
from tracepipe.model import Benchmark, KindOfWork
from tracepipe.names import stable_name

_MOST_KINDS = 16
"""Only this many of the most common kinds are paired. Rarer ones have too few rounds for a verdict."""


class LikeKinds(NamedTuple):
    """One kind of work on both sides. `base` and `new` hold only the rounds of that kind."""

    kind: KindOfWork
    base: Benchmark
    new: Benchmark


def has_kinds(benchmark: Benchmark) -> bool:
    return len(benchmark.kinds) > 1 or any(kind.is_phase for kind in benchmark.kinds)


def runs_by_kind(typical: Benchmark, runs: Sequence[Benchmark]) -> dict[int, list[Benchmark]]:
    """Maps the first round of each of the typical run's kinds to every run's benchmark, reduced to that kind."""
    parts = defaultdict(list)
    for run in runs:
        for each in like_kinds(run, typical):
            parts[each.new.rounds[0].number].append(each.new if run is typical else each.base)
    return parts


def like_kinds(base: Benchmark, new: Benchmark) -> list[LikeKinds]:
    """Pairs the kinds of both sides, starting with the most similar two. The result is in the order of NEW's kinds."""
    before, after = ([(kind, _kernels(side, kind)) for kind in side.kinds[:_MOST_KINDS]] for side in (base, new))
    candidates = sorted(
        (
            -len(ours & theirs) / max(1, len(ours | theirs)),
            old.label != now.label,
            abs(old.launches - now.launches),
            i,
            j,
        )
        for i, (old, theirs) in enumerate(before)
        for j, (now, ours) in enumerate(after)
        if old.label == now.label or not (old.is_phase and now.is_phase)
    )
    partners: dict[int, int] = {}
    for *_, i, j in candidates:
        if j not in partners and i not in partners.values():
            partners[j] = i
    return [
        LikeKinds(new.kinds[j], kind_alone(base, base.kinds[i]), kind_alone(new, new.kinds[j]))
        for j, i in sorted(partners.items())
    ]


def _kernels(benchmark: Benchmark, kind: KindOfWork) -> set[str]:
    return {stable_name(kernel.name) for kernel in benchmark.kernels if kind.rounds[0] in kernel.round_ns}


def kind_alone(benchmark: Benchmark, kind: KindOfWork) -> Benchmark:
    """Returns the benchmark as if it had only the rounds of this kind."""
    numbers = set(kind.rounds)
    part = retimed(benchmark, benchmark.metric, [each for each in benchmark.rounds if each.number in numbers])
    part.kernels = [kernel for kernel in benchmark.kernels if not numbers.isdisjoint(kernel.round_ns)]
    return part
