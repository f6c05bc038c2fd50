"""How often `compare` errs, on runs of the same code: `python -m bench.gate [ARCHIVE]`.

The archive holds a folder for each suite, with a saved report for each process that ran it.
"""

import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, permutations
from pathlib import Path

from msgspec import structs

import tracepipe
from tracepipe import Report
from tracepipe.metrics import retimed
from tracepipe.model import Benchmark

RUNS = Path(__file__).with_name("processes.tar.xz")
Sides = tuple[list[Report], list[Report]]


def load_suites(archive: Path = RUNS) -> list[list[Report]]:
    with tarfile.open(archive) as tar, tempfile.TemporaryDirectory() as folder:
        tar.extractall(folder, filter="data")
        return [list(map(tracepipe.load_report, sorted(each.iterdir()))) for each in sorted(Path(folder).iterdir())]


def scaled(report: Report, factor: float) -> Report:
    return structs.replace(report, benchmarks=[scaled_benchmark(each, factor) for each in report.benchmarks])


def scaled_benchmark(benchmark: Benchmark, factor: float) -> Benchmark:
    """The same launches, with every round's time multiplied."""
    rounds = [structs.replace(each, busy_ns=round(each.busy_ns * factor)) for each in benchmark.rounds]
    kernels = [
        structs.replace(each, round_ns={number: round(time * factor) for number, time in each.round_ns.items()})
        for each in benchmark.kernels
    ]
    return retimed(structs.replace(benchmark, kernels=kernels), "busy", rounds)


def one_a_side(runs: list[Report]) -> Iterator[Sides]:
    return (([base], [new]) for base, new in permutations(runs, 2))


def five_against_one(runs: list[Report]) -> Iterator[Sides]:
    """Each run against the five that follow it, in a circle."""
    return (((runs * 2)[at + 1 : at + 6], [run]) for at, run in enumerate(runs))


def three_a_side(runs: list[Report]) -> Iterator[Sides]:
    for chosen in combinations(range(6), 3):
        yield [runs[at] for at in chosen], [runs[at] for at in range(6) if at not in chosen]


if __name__ == "__main__":
    suites = load_suites(*map(Path, sys.argv[1:]))
    for design in (one_a_side, five_against_one, three_a_side):
        sides = [each for runs in suites for each in design(runs)]
        for factor in (1, 1.03, 1.07, 1.15):
            results = [tracepipe.compare(base, [scaled(each, factor) for each in new]) for base, new in sides]
            verdicts = Counter(pair.verdict for result in results for pair in result.comparisons)
            shares = ", ".join(f"{count / verdicts.total():.1%} {name}" for name, count in verdicts.most_common())
            print(
                f"{design.__name__}, x{factor}: {sum(not each.ok for each in results)} of {len(results)} fail; {shares}"
            )
