"""Compares the ranks of one benchmark with each other. Their times are never averaged."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from tracepipe.model import Benchmark, Finding
from tracepipe.names import kernel_label
from tracepipe.prose import capitalized, counted, duration, listed, numbered

SKEW_RATIO = 1.5
_COLLECTIVE = re.compile(r"nccl|rccl|nvshmem|all_?reduce|all_?gather|reduce_?scatter|all_?to_?all|cross_device", re.I)
_MOST_RANKS = 1 << 20


def rank_findings(ranks: list[Benchmark], is_selection: bool) -> Iterator[Finding]:
    """Yields the findings about one benchmark's ranks: skew, unequal numbers of rounds, and absent ranks.

    `is_selection` is true for a bundle, which leaves out ranks and rounds on purpose. Only skew is reported then.
    """
    name = ranks[0].name
    timed = sorted((each for each in ranks if each.time_ns), key=lambda each: each.time_ns or 0)
    if timed and (timed[-1].time_ns or 0) > SKEW_RATIO * (timed[0].time_ns or 0):
        yield _skew(timed[-1], timed[0])
    if is_selection:
        return

    by_size = defaultdict(list)
    for each in ranks:
        by_size[len(each.rounds)].append(each.rank or 0)
    if len(by_size) > 1:
        facts = [f"{counted(size, 'round')} on {numbered('rank', by_size[size])}" for size in sorted(by_size)]
        message = (
            f"The ranks have different numbers of rounds: {listed(facts)}. Each rank is timed on its own rounds. "
            "Likely a rank stopped early, or each chose its own count, which can hang a collective: give all ranks the "
            "same number of rounds."
        )
        shortest = min(ranks, key=lambda each: len(each.rounds))
        yield Finding(
            kind="ranks", cause="uneven", severity="warning", benchmark=name, rank=shortest.rank, message=message
        )

    world_size = min(max(each.world_size or 0 for each in ranks), _MOST_RANKS)
    if absent := set(range(world_size)) - {each.rank for each in ranks}:
        message = (
            f"{capitalized(numbered('rank', absent))} of {world_size} left no trace here, and may have been slower."
        )
        yield Finding(kind="ranks", cause="absent", severity="info", benchmark=name, message=message)


def _skew(slow: Benchmark, fast: Benchmark) -> Finding:
    assert slow.time_ns and fast.time_ns
    differences = Counter(slow.kernel_times)
    differences.subtract(fast.kernel_times)
    kernel, difference = differences.most_common(1)[0]
    cause = (
        f"That is a collective, so rank {slow.rank} likely waited for another rank: look at what delays rank "
        f"{fast.rank}, or put a barrier before each round."
        if _COLLECTIVE.search(kernel)
        else "Likely the work is unevenly split, or that GPU is slower: compare the two ranks' kernels."
    )
    message = (
        f"Rank {slow.rank} takes {duration(slow.time_ns)}, {slow.time_ns / fast.time_ns:.1f} times the "
        f"{duration(fast.time_ns)} of rank {fast.rank}. {kernel_label(kernel)} accounts for {duration(difference)} of "
        f"the {duration(slow.time_ns - fast.time_ns)} difference. {cause}"
    )
    return Finding(
        kind="skew",
        severity="warning",
        benchmark=slow.name,
        rank=slow.rank,
        kernel=kernel,
        kernels=[kernel],
        message=message,
    )
