"""What a benchmark launches in a round: its kernels, how often, and with which grids."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from msgspec import msgpack

from tracepipe.model import Benchmark, Kernel
from tracepipe.names import stable_name

_HOST_COPIES = ("Memcpy HtoD", "Memcpy DtoH")
_CONVOLUTION = re.compile(r"cudnn|miopen|convolution|_(?:fprop|dgrad|wgrad)_", re.I)
"""cuDNN and MIOpen pick a convolution's kernels by timing them, so the same code gets others from run to run."""


class RunSummary(NamedTuple):
    """What the rule for the noise between runs needs of one benchmark in one run.

    `kernels` and `grids` are digests of its launches, and `grids` is 0 if the report has none. `copies` counts the
    copies to and from the host in a round, and `copies_ns` is their time.
    """

    time_ns: int
    kernels: int
    grids: int
    copies: int
    copies_ns: int


class Launches(NamedTuple):
    """How often a round launches a kernel, in all and by grid. What differs from round to round is left out."""

    per_round: int | None
    grids: tuple[tuple[str, int], ...]


def summarize(benchmark: Benchmark) -> RunSummary:
    """Of a benchmark that has a time."""
    launches = launches_by_kernel(benchmark)
    autotuned = {stable_name(each.name) for each in benchmark.kernels if _is_autotuned(each.name, *each.operators)}
    fixed = sorted(item for item in launches.items() if item[0] not in autotuned)
    kernels = _digest([(name, each.per_round) for name, each in fixed])
    has_grids = any(kernel.grids for kernel in benchmark.kernels)
    grids = _digest([each.grids for _, each in fixed]) if has_grids else 0
    copies = [name for name in launches if name.startswith(_HOST_COPIES)]
    times = benchmark.kernel_times if copies else {}
    count = sum(launches[name].per_round or 0 for name in copies)
    return RunSummary(benchmark.time_ns or 0, kernels, grids, count, sum(times[name] for name in copies))


def launch_alike(runs: Sequence[RunSummary]) -> bool:
    """Whether the runs have the same kernels, counts and, as far as they are known, grids."""
    return len({each.kernels for each in runs}) <= 1 and len({each.grids for each in runs} - {0}) <= 1


def launches_by_kernel(benchmark: Benchmark) -> dict[str, Launches]:
    """By the kernel's name less the ids that change from run to run."""
    rounds = sum(each.complete for each in benchmark.rounds)
    launches: dict[str, Launches] = {}
    for kernel in benchmark.kernels:
        name, own = stable_name(kernel.name), _in_each_round(kernel, rounds)
        launches[name] = _together(launches[name], own) if name in launches else own
    return launches


def _in_each_round(kernel: Kernel, rounds: int) -> Launches:
    """Counts and grids that depend on the data differ between runs of the same code, so they must not count."""
    if len(kernel.round_ns) != rounds or kernel.count % rounds:
        return Launches(None, ())
    grids = [(grid, count // rounds) for grid, count in kernel.grids.items() if count % rounds == 0]
    return Launches(kernel.count // rounds, tuple(sorted(grids)) if len(grids) == len(kernel.grids) else ())


@lru_cache(1 << 16)
def _is_autotuned(*kernel_and_operators: str) -> bool:
    return any(map(_CONVOLUTION.search, kernel_and_operators))


def _together(first: Launches, second: Launches) -> Launches:
    if first.per_round is None or second.per_round is None:
        return Launches(None, ())
    grids = Counter(dict(first.grids)) + Counter(dict(second.grids))
    return Launches(first.per_round + second.per_round, tuple(sorted(grids.items())))


def _digest(value: object) -> int:
    """The same in every process, which `hash` is not."""
    return int.from_bytes(blake2b(msgpack.encode(value), digest_size=7).digest())
