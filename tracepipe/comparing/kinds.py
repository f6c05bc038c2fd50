"""Finds each kind of work of one run in the other, so that a change of the mix is not taken for one of speed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tracepipe.metrics import retimed
from tracepipe.model import Benchmark, KindOfWork
from tracepipe.names import stable_name

_MOST_KINDS = 16
"""Rarer kinds have too few rounds for a verdict."""


class LikeKinds(NamedTuple):
    """Each side as a benchmark of that kind's rounds alone."""

    kind: KindOfWork
    base: Benchmark
    new: Benchmark


def has_kinds(benchmark: Benchmark) -> bool:
    return len(benchmark.kinds) > 1 or any(kind.is_phase for kind in benchmark.kinds)


def runs_by_kind(typical: Benchmark, runs: Sequence[Benchmark]) -> dict[int, list[Benchmark]]:
    """For each of the typical run's kinds, known by its first round, the like rounds of every run."""
    parts = defaultdict(list)
    for run in runs:
        for each in like_kinds(run, typical):
            parts[each.new.rounds[0].number].append(each.new if run is typical else each.base)
    return parts


def like_kinds(base: Benchmark, new: Benchmark) -> list[LikeKinds]:
    """The most alike pair first takes its two kinds, and so on. The result is in the order of NEW's kinds."""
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
    """The benchmark as if it had only the rounds of this kind."""
    numbers = set(kind.rounds)
    part = retimed(benchmark, benchmark.metric, [each for each in benchmark.rounds if each.number in numbers])
    part.kernels = [kernel for kernel in benchmark.kernels if not numbers.isdisjoint(kernel.round_ns)]
    return part
