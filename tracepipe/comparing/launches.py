"""Summarises which kernels a benchmark launches in a round, how often, and with which grids."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from msgspec import msgpack

from tracepipe.model import Benchmark, Kernel
from tracepipe.names import HOST_COPIES, stable_name

_CONVOLUTION = re.compile(r"cudnn|miopen|convolution|_(?:fprop|dgrad|wgrad)_", re.I)
"""cuDNN and MIOpen pick a convolution's kernels by timing them, so they can differ between runs of the same code."""


class RunSummary(NamedTuple):
    """The facts about one benchmark in one run that are needed to judge the noise between runs.

    `kernels` and `grids` are digests of its launches, and `grids` is 0 if the report has none. `copies` counts the
    copies to and from the host in a round, and `copies_ns` is their time.
    """

    time_ns: int
    kernels: int
    grids: int
    copies: int
    copies_ns: int


class Launches(NamedTuple):
    """How often a round launches a kernel, in total and for each grid. A count that varies is left out."""

    per_round: int | None
    grids: tuple[tuple[str, int], ...]


def summarize(benchmark: Benchmark) -> RunSummary:
    """Summarises a benchmark, which must have a time."""
    launches = launches_by_kernel(benchmark)
    autotuned = {stable_name(each.name) for each in benchmark.kernels if _is_autotuned(each.name, *each.operators)}
    fixed = sorted(item for item in launches.items() if item[0] not in autotuned)
    kernels = _digest([(name, each.per_round) for name, each in fixed])
    has_grids = any(kernel.grids for kernel in benchmark.kernels)
    grids = _digest([each.grids for _, each in fixed]) if has_grids else 0
    copies = [name for name in launches if name.startswith(HOST_COPIES)]
    times = benchmark.kernel_times if copies else {}
    count = sum(launches[name].per_round or 0 for name in copies)
    return RunSummary(benchmark.time_ns or 0, kernels, grids, count, sum(times[name] for name in copies))


def launch_alike(runs: Sequence[RunSummary]) -> bool:
    """Whether the runs have the same kernels, counts and, as far as they are known, grids."""
    return len({each.kernels for each in runs}) <= 1 and len({each.grids for each in runs} - {0}) <= 1


def launches_by_kernel(benchmark: Benchmark) -> dict[str, Launches]:
    """Returns each kernel's launches, keyed by its name without the ids that change from run to run."""
    rounds = sum(each.complete for each in benchmark.rounds)
    launches: dict[str, Launches] = {}
    for kernel in benchmark.kernels:
        name, own = stable_name(kernel.name), _in_each_round(kernel, rounds)
        launches[name] = _together(launches[name], own) if name in launches else own
    return launches


def _in_each_round(kernel: Kernel, rounds: int) -> Launches:
    """Returns the launches that every round has. Counts and grids that vary depend on the data, and are left out."""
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
    """Returns a hash that is the same in every process, unlike that of `hash`."""
    return int.from_bytes(blake2b(msgpack.encode(value), digest_size=7).digest())
