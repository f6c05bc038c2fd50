"""pytest-benchmark tests that know nothing of tracepipe. DEVICE says where they run."""

import ctypes
import os
from itertools import count

import pytest
import torch

x = torch.ones(1 << 20 if "DEVICE" in os.environ else 4, device=os.getenv("DEVICE", "cpu"))


def numbered():
    """A target that prints which call this is."""
    calls = count()

    def target():
        print(f"call {next(calls)}")
        return x.neg()

    return target


def flush():
    x.exp()
    print("launching kernels, flush")


class ProfilingTimer:
    """A clock that advances by device time. It starts a session on one call and stops it on the next, or does both."""

    def __init__(self, benchmark, restarts):
        self.profiler = torch.profiler.profile()
        self.restarts, self.is_running = restarts, False
        self.now, self.operators = 0.0, []
        benchmark._timer = self
        benchmark._precisions[self] = 1e-6

    def __call__(self):
        was_running = self.is_running
        if was_running:
            self.profiler.stop()
            rows = self.profiler.key_averages()
            self.operators += [row.key for row in rows]
            self.now += sum(row.self_device_time_total for row in rows if row.device_type.name == "CUDA") / 1e6 or 1e-6
            self.profiler = torch.profiler.profile()  # in torch 2.4, one that starts again keeps its old events
        self.is_running = self.restarts or not was_running
        if self.is_running:
            self.profiler.start()
        return self.now


@pytest.mark.parametrize(("size", "dtype"), [((8, 64), torch.float32)], ids=["executor='a/b'-size=[8_64]"])
def test_pedantic(benchmark, size, dtype):
    result = benchmark.pedantic(numbered(), setup=flush, rounds=3, warmup_rounds=2)
    benchmark.extra_info.update(IOBytes=2 * x.nbytes, flops="many")
    assert result.equal(-x)


def test_iterations(benchmark):
    benchmark.pedantic(x.neg, rounds=2, iterations=3)
    benchmark.extra_info["flops"] = 100


@pytest.mark.benchmark(max_time=0.001, min_rounds=25, min_time=0.001)
def test_plain(benchmark):
    assert benchmark(x.neg).equal(-x)


@pytest.mark.benchmark(max_time=1e-9, min_rounds=1, warmup=True)
def test_plain_with_warm_up(request):
    request.getfixturevalue("benchmark")(x.neg)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("warm_ups", [0, 1])
def test_own_timer(benchmark, warm_ups, restarts):
    timer = ProfilingTimer(benchmark, restarts)
    benchmark.pedantic(x.neg, setup=flush, rounds=3, warmup_rounds=warm_ups)
    if timer.is_running:
        timer.profiler.stop()
    assert timer.operators.count("aten::neg") == 3 + warm_ups


def test_native_print(benchmark):
    def launch():
        ctypes.CDLL(None).puts(b"launching kernels, vectorized_elementwise_kernel")
        x.neg()

    benchmark.pedantic(launch, rounds=2, warmup_rounds=1)


def test_skips(benchmark):
    benchmark.pedantic(lambda: pytest.skip("out of memory"))


def test_broken_target(benchmark):
    outcomes = iter([1, 0])
    benchmark.pedantic(lambda: x.neg() / (1 / next(outcomes)), rounds=2)


def test_broken_by_a_profiler_round_it_all(benchmark):
    with torch.profiler.profile():
        benchmark.pedantic(x.neg)


def test_no_benchmark():
    assert not torch.autograd._profiler_enabled()
