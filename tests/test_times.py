import polars as pl
import pytest
from builders import event, events, gist, microseconds, write_rounds, write_trace

from tracepipe import analyze


def test_every_time_of_a_round(tmp_path):
    trace = [
        event("kernel", "a", 90, 5, correlation=1),
        event("cpu_op", "aten::mm", 94, 2, **{"External id": 5}),
        event("cuda_runtime", "cudaLaunchKernel", 95, 1, correlation=10),
        event("kernel", "a", 100, 10, correlation=10, **{"External id": 5}),
        event("cuda_runtime", "cudaLaunchKernel", 96, 1, correlation=11),
        event("kernel", "b", 105, 20, tid=8, correlation=11),
        event("cuda_runtime", "cudaMemsetAsync", 97, 1, correlation=12),
        event("gpu_memset", "Memset (Device)", 130, 3, correlation=12),
        event("cuda_runtime", "cudaLaunchKernel", 98, 1, correlation=13),
        event("kernel", "flush", 140, 50, correlation=13),
        event("gpu_user_annotation", "forward", 100, 90),
        event("cuda_sync", "Context Sync", 100, 90),
    ]
    write_trace(tmp_path / "round_0.json", trace)
    (tmp_path / "run.log").write_text("launching kernels, a\n")
    report = analyze(tmp_path, ignore="flush")
    times = report.rounds.select(pl.col("^.*_ns$") // 1000).row(0, named=True)
    assert {name.removesuffix("_ns"): time for name, time in times.items()} == {
        "recorded": 88,
        "device": 33,
        "listed": 10,
        "kernel": 30,
        "busy": 28,
        "span": 33,
        "corrected": 33,
    }
    assert (report.traces[0].device_events, report.traces[0].device_ns) == (5, 88_000)


def test_a_missing_launch_is_estimated_at_its_own_position(tmp_path):
    write_rounds(tmp_path, "a:1 b a:100", "a:3 b a:200", "a:2 b a:600", "a:2 b ?a")
    assert microseconds(analyze(tmp_path).benchmarks[0], "corrected_ns") == [121, 223, 622, 222]


def test_kernel_statistics_rest_on_complete_rounds(tmp_path):
    write_rounds(tmp_path, "a:10 b:20", "a:20 b:20", "a:60 b:20", "a:900 ?b")
    (benchmark,) = analyze(tmp_path).benchmarks
    a = benchmark.kernels[0]
    assert (a.count, a.total_ns, a.mean_ns, a.median_ns, a.min_ns, a.max_ns) == (3, 90e3, 30e3, 20e3, 10e3, 60e3)
    assert (a.spread_ns, a.share, a.round_ns) == (26_458, 0.6, {0: 10_000, 1: 20_000, 2: 60_000})
    assert (benchmark.time_ns, benchmark.kernel_times) == (40_000, {"a": 20_000, "b": 20_000})


def test_kernel_times_add_up_when_halves_are_rounded(tmp_path):
    (benchmark,) = analyze(write_rounds(tmp_path, "a:1 b:1 c:1", "a:1.001 b:1.001 c:1.001")).benchmarks
    assert sum(benchmark.kernel_times.values()) == benchmark.time_ns == 3002


def test_an_ignored_kernel_is_still_matched_but_adds_no_time(tmp_path):
    report = analyze(write_rounds(tmp_path, "d a", "?d a", "d a", log="a a a"), ignore=["^d$"])
    assert (gist(report), report.benchmarks[0].time_ns) == ([("unrecorded", "error", [1], "d")], 10_000)


def test_large_timestamps_keep_their_nanoseconds(tmp_path):
    trace = [event("kernel", "a", 4503599627370.001, 0.001), event("kernel", "b", 4503599627370.003, 0.002)]
    (round_,) = analyze(write_trace(tmp_path / "trace.json", trace)).benchmarks[0].rounds
    assert (round_.device_ns, round_.span_ns) == (3, 4)


@pytest.mark.parametrize("change", [{"dur": -1}, {"dur": "soon"}, {"dur": None}, {"ts": 0, "dur": 0}, {"dur": 9000}])
def test_an_impossible_duration_spoils_its_round(tmp_path, change):
    write_rounds(tmp_path, "a b c d")
    trace = events("a b c d")
    trace[0] |= change
    write_trace(tmp_path / "round_1.json", trace)
    report = analyze(tmp_path)
    assert (gist(report), report.benchmarks[0].time_ns) == ([("timestamps", "error", [1], "a")], 100_000)


def test_a_duration_of_zero_alone_is_normal(tmp_path):
    assert gist(analyze(write_rounds(tmp_path, "a:0 b", "a:0 b"))) == []


def test_frames_have_their_columns_even_with_no_rows(tmp_path):
    report = analyze(write_rounds(tmp_path, "a b", "a b"))
    assert report.findings.is_empty()
    assert report.findings.schema["rounds"] == pl.List(pl.Int64)
    assert report.kernels.select("name", "total_ns").rows() == [("b", 40_000), ("a", 20_000)]
