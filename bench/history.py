"""The saved reports of a nightly job."""

import random
from pathlib import Path

import msgspec

from bench.gate import scaled_benchmark
from tracepipe import Report


def write_history(folder: Path, model: Report, runs: int) -> set[tuple[str, int]]:
    """Each benchmark has 1% of noise, and is 10% slower for a while. Gives the changes, by name and run."""
    rng, changes = random.Random(0), set()
    versions, slow_runs = [], []
    for each in model.benchmarks:
        start = rng.randrange(10, runs // 2)
        slow_runs.append(range(start, rng.randrange(start + 10, runs - 10)))
        changes |= {(each.name, slow_runs[-1].start), (each.name, slow_runs[-1].stop)}
        noise = [rng.gauss(1, 0.01) for _ in range(8)]
        versions.append(
            [[msgspec.Raw(msgspec.json.encode(scaled_benchmark(each, level * n))) for n in noise] for level in (1, 1.1)]
        )
    for run in range(runs):
        benchmarks = [rng.choice(levels[run in slow]) for levels, slow in zip(versions, slow_runs, strict=True)]
        report = msgspec.structs.replace(model, label=f"night {run}", benchmarks=benchmarks)
        (folder / str(run)).mkdir(parents=True)
        (folder / str(run) / "report.json").write_bytes(msgspec.json.encode(report))
    return changes
