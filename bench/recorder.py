"""What a round of `tracepipe.record` costs, beside the loop that one would write by hand."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch

import tracepipe

ROUNDS = 50
REPEATS = 5
OPERATORS = 10


def recorder_cost(folder: Path) -> tuple[float, float]:
    """Seconds a round: of tracepipe.record, and of a bare torch.profiler loop. On CUDA where there is a device."""
    x = torch.ones(1024, device="cuda" if torch.cuda.is_available() else "cpu")

    def work() -> None:
        for _ in range(OPERATORS):
            x.neg_()

    def recorded() -> None:
        tracepipe.record(work, folder, rounds=ROUNDS, warmup=0)

    def bare() -> None:
        for number in range(ROUNDS):
            with torch.profiler.profile() as profiler:
                work()
            profiler.export_chrome_trace(str(bare_folder / f"round_{number}.json"))

    # They take turns, so that drift falls on both. The first turn pays for starting the profiler, and is left out.
    turns = []
    for turn in range(1 + REPEATS):
        bare_folder = folder / f"bare{turn}"
        bare_folder.mkdir(parents=True, exist_ok=True)
        turns.append((_seconds_a_round(recorded), _seconds_a_round(bare)))
    ours, theirs = zip(*turns[1:], strict=True)
    return median(ours), median(theirs)


def _seconds_a_round(loop: Callable[[], None]) -> float:
    start = time.perf_counter()
    loop()
    return (time.perf_counter() - start) / ROUNDS
