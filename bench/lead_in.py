"""What the lead-in adds to a profiler session, and what it does to the span. Needs a CUDA device."""

import time
from statistics import median
from tempfile import TemporaryDirectory

import torch

import tracepipe


def session_ms(pause_s: float, sessions: int) -> float:
    times = []
    for _ in range(sessions):
        time.sleep(pause_s)
        start = time.perf_counter()
        with torch.profiler.profile():
            torch.cuda._sleep(0)
        times.append(time.perf_counter() - start)
    return median(times) * 1e3


def main() -> None:
    streams = [torch.cuda.Stream() for _ in range(4)]

    def overlapping() -> None:
        for stream in streams:
            with torch.cuda.stream(stream):
                torch.cuda._sleep(2_000_000)

    overlapping()
    for size in (0, None):
        with TemporaryDirectory() as folder:
            (benchmark,) = tracepipe.analyze(tracepipe.record(overlapping, folder, lead_in=size)).benchmarks
        print(f"lead_in={size}: span {benchmark.median_in('span')} ns, without the profiler {benchmark.elapsed_ns} ns")
    for size in (0, None, 1000):
        tracepipe.protect(size)
        print(f"lead_in={size}: a session takes {session_ms(0, 200):.1f} ms, after a pause {session_ms(2.1, 3):.1f} ms")


if __name__ == "__main__":
    main()
