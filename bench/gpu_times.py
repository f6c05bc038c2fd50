"""Holds tracepipe's time against CUDA events on a real GPU: `python -m bench.gpu_times [DIR]`."""

import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import torch
import triton
import triton.language as tl
from torch._inductor.utils import do_bench_using_profiling
from torch.profiler import profile
from triton.testing import do_bench

import tracepipe

Work = Callable[[], object]


@triton.jit
def dependent_step(data, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    tl.extra.cuda.gdc_launch_dependents()
    tl.extra.cuda.gdc_wait()
    tl.store(data + offsets, tl.load(data + offsets) * 0.5 + 1)


def matmul() -> Work:
    matrix = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    return lambda: matrix @ matrix


def captured(work: Work) -> Work:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def by_events_us(work: Work) -> float:
    """A sleep goes first, so that the work is queued before the first event fires and no launch time counts."""
    times = []
    for _ in range(50):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(2_000_000)
        start.record()
        work()
        end.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(end) * 1000)
    return statistics.median(times)


def triton_do_bench(folder: Path) -> float:
    work = matmul()
    by_events = do_bench(work, return_mode="median") * 1000
    with profile() as profiler:
        do_bench(work)
    profiler.export_chrome_trace(str(folder / "trace.json"))
    return by_events


def inductor_do_bench(folder: Path) -> float:
    work, stop = matmul(), profile.stop
    by_events = do_bench(work, return_mode="median") * 1000

    def stop_and_export(profiler: profile) -> None:
        stop(profiler)
        profiler.export_chrome_trace(str(folder / "trace.json"))

    with patch.object(profile, "stop", stop_and_export):
        do_bench_using_profiling(work, rep=100)
    return by_events


def dependent_launches(folder: Path) -> float:
    data = torch.zeros(1 << 20, device="cuda")
    replay = captured(lambda: [dependent_step[(256,)](data, 4096, launch_pdl=True) for _ in range(128)])
    tracepipe.record(replay, folder, name="replay")
    return by_events_us(replay)


def graph_with_branches(folder: Path) -> float:
    streams = [torch.cuda.Stream() for _ in range(4)]

    def branches() -> None:
        main = torch.cuda.current_stream()
        for stream in streams:
            stream.wait_stream(main)
            with torch.cuda.stream(stream):
                torch.cuda._sleep(800_000)
        for stream in streams:
            main.wait_stream(stream)

    replay = captured(branches)
    tracepipe.record(replay, folder, name="replay")
    return by_events_us(replay)


WORKLOADS = (triton_do_bench, inductor_do_bench, dependent_launches, graph_with_branches)


def measure(workload: Callable[[Path], float], root: Path) -> tuple[float, float, float]:
    """The time by CUDA events, tracepipe's time, and the sum of a whole trace's kernels, in microseconds."""
    folder = root / workload.__name__
    folder.mkdir(parents=True)
    by_events = workload(folder)
    report = tracepipe.analyze(folder)
    return by_events, (report.benchmarks[0].time_ns or 0) / 1000, report.traces[-1].device_ns / 1000


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{torch.cuda.get_device_name()}: CUDA events, tracepipe, and the sum of one trace, in us")
        for each in WORKLOADS:
            print(each.__name__, *(f"{time:.1f}" for time in measure(each, Path([*sys.argv, scratch][1]))))
