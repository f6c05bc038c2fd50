"""The recorder and the analysis together, on a real device."""

from functools import partial
from pathlib import Path

import pytest
import torch
from torch.profiler import ProfilerActivity

import tracepipe
from tracepipe.recording import library

pytestmark = pytest.mark.gpu

EXAMPLES = Path(__file__).parents[2] / "examples"
BLOCK = 1024


@pytest.fixture(scope="module")
def x():
    return torch.randn(1024, 1024, device="cuda")


@pytest.fixture(scope="module")
def double_kernel():
    import triton
    import triton.language as tl

    @triton.jit
    def double_kernel(source, target, block: tl.constexpr):
        offsets = tl.program_id(0) * block + tl.arange(0, block)
        tl.store(target + offsets, tl.load(source + offsets) * 2)

    return double_kernel


@pytest.fixture
def double(double_kernel):
    def launch(x):
        doubled = torch.empty_like(x)
        double_kernel[(x.numel() // BLOCK,)](x, doubled, BLOCK)
        return doubled

    return launch


@pytest.fixture
def profilers(monkeypatch):
    """The profiler of each round so far."""
    started, start = [], library.start_profiler
    monkeypatch.setattr(library, "start_profiler", lambda: started.append(start()) or started[-1])
    return started


def layer(x):
    return (x.sin() @ x).softmax(-1).clone()


def replay_of(work):
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def compiled_before_recording(x, **options):
    torch.compiler.reset()
    work = partial(torch.compile(layer, **options), x)
    work()
    return work


def device_rows(profiler):
    return [row for row in profiler.key_averages() if row.device_type.name == "CUDA" and not row.is_user_annotation]


def table_total_ns(profiler):
    return sum(row.self_device_time_total for row in device_rows(profiler)) * 1000


def sound_benchmarks(out):
    report = tracepipe.analyze(out)
    assert [finding.message for finding in report.finding_list] == []
    assert {benchmark.status for benchmark in report.benchmarks} == {"sound"}
    return report.benchmarks


@pytest.mark.parametrize(
    ("make", "is_logged"),
    [
        pytest.param(lambda x, double: partial(layer, x), False, id="eager"),
        pytest.param(lambda x, double: lambda: double(x).neg(), True, id="triton"),
        pytest.param(lambda x, double: lambda: (double(x), double(x[:0])), True, id="triton with an empty grid"),
        pytest.param(lambda x, double: compiled_before_recording(x), True, id="compiled"),
        pytest.param(
            lambda x, double: partial(torch.compile(lambda x: double(x).neg()), x),
            True,
            id="triton inside compiled code",
        ),
        pytest.param(
            lambda x, double: compiled_before_recording(x, mode="reduce-overhead"), False, id="compiled graph"
        ),
        pytest.param(lambda x, double: replay_of(lambda: layer(double(x))), False, id="graph"),
        pytest.param(
            lambda x, double: partial(lambda replay: (double(x), replay()), replay_of(lambda: double(x))),
            True,
            id="one kernel in and beside a graph",
        ),
    ],
)
def test_rounds_are_complete_and_equal_torchs_own_total(tmp_path, x, double, profilers, make, is_logged):
    tracepipe.record(make(x, double), tmp_path, rounds=5, setup=lambda: double(x).zero_(), io_bytes=x.nbytes)

    (benchmark,) = sound_benchmarks(tmp_path)
    totals = [round_.device_ns for round_ in benchmark.complete_rounds]
    assert totals == [round(table_total_ns(profiler)) for profiler in profilers]
    assert ("log" in benchmark.witnesses) == is_logged
    if is_logged:
        triton = [kernel for kernel in benchmark.kernels if kernel.name.startswith(("triton_", "double_kernel"))]
        assert sum(round_.listed_ns for round_ in benchmark.rounds) == sum(kernel.total_ns for kernel in triton)
    assert benchmark.environment.gpu == torch.cuda.get_device_name()
    assert benchmark.gb_per_s == x.nbytes / benchmark.time_ns


def test_logging_does_not_change_what_the_device_runs(tmp_path, x, recorded):
    work = compiled_before_recording(x)
    with torch.profiler.profile() as bare:
        work()
    expected = {row.key: row.count for row in device_rows(bare)}

    folder = recorded(tracepipe.record(work, tmp_path, rounds=1))

    (benchmark,) = sound_benchmarks(tmp_path)
    assert {kernel.name: kernel.count for kernel in benchmark.kernels} == expected
    assert {each["name"] for each in folder.launches} == {"*", *(name for name in expected if "triton_" in name)}


def test_a_compiled_backward_pass_is_logged_from_its_own_thread(tmp_path, x, recorded):
    weight = x.clone().requires_grad_()
    loss = torch.compile(lambda: (weight.sin() * x).sum())

    folder = tracepipe.record(
        lambda: loss().backward(), tmp_path, rounds=3, setup=lambda: setattr(weight, "grad", None)
    )

    (benchmark,) = sound_benchmarks(tmp_path)
    launched = {kernel.name for kernel in benchmark.kernels if kernel.name.startswith("triton_")}
    assert {each["name"] for each in recorded(folder).launches} == {"*", *launched}
    assert any("cos" in name for name in launched)


def test_200_sound_rounds_raise_nothing(tmp_path, x, double):
    tracepipe.record(lambda: layer(double(x)), tmp_path, rounds=200, setup=x.clone, timeout=120)
    (benchmark,) = sound_benchmarks(tmp_path)
    assert len(benchmark.complete_rounds) == 200


@pytest.mark.parametrize(("paused_rounds", "complete"), [([2], 3), ([0, 1, 2, 3], 0)])
def test_a_launch_while_collection_is_paused_is_missing(tmp_path, x, double, profilers, paused_rounds, complete):
    def work():
        x.neg()
        torch.cuda.synchronize()
        is_paused = len(profilers) - 1 in paused_rounds
        if is_paused:
            profilers[-1].toggle_collection_dynamic(False, [ProfilerActivity.CUDA])
        double(x)
        torch.cuda.synchronize()
        if is_paused:
            profilers[-1].toggle_collection_dynamic(True, [ProfilerActivity.CUDA])
        x.abs()

    tracepipe.record(work, tmp_path, rounds=4)

    report = tracepipe.analyze(tmp_path)
    findings = [(each.kind, each.severity, each.kernel, each.rounds) for each in report.finding_list]
    assert findings == [("missing", "error", "double_kernel", paused_rounds)]
    assert len(report.benchmarks[0].complete_rounds) == complete


@pytest.mark.parametrize("warmup", [1, 0])
def test_autotuning_is_no_error_and_is_not_in_the_time(tmp_path, x, double_kernel, warmup):
    import triton

    tuned = triton.autotune([triton.Config({"block": block}) for block in (256, 1024)], key=[])(double_kernel)
    doubled = torch.empty_like(x)

    tracepipe.record(lambda: tuned[lambda meta: (x.numel() // meta["block"],)](x, doubled), tmp_path, warmup=warmup)

    report = tracepipe.analyze(tmp_path)
    assert report.ok, report.finding_list
    (benchmark,) = report.benchmarks
    tuned_rounds = benchmark.rounds[1 - warmup :]
    assert (benchmark.status, {each.events for each in tuned_rounds}) == ("sound" if warmup else "varied", {1})
    assert benchmark.time_ns <= max(each.device_ns for each in tuned_rounds)


def test_launches_during_capture_are_not_logged(tmp_path, x, double, recorded):
    def launch():
        tracepipe.log_launch("double_kernel")
        double(x)

    folder = tracepipe.record(lambda: replay_of(launch), tmp_path, rounds=3)

    assert [each["round"] for each in recorded(folder).launches if each["name"] == "double_kernel"] == [0, 1, 2]
    assert tracepipe.analyze(tmp_path).ok


def test_pytest_rounds_are_sound_and_equal_a_profiling_timers_own(tmp_path, python):
    options = ["-k", "not broken and not skips", "--tracepipe=out", "--benchmark-json=out/results.json"]
    (tmp_path / "out").mkdir()
    result = python(tmp_path, "-m", "pytest", "harness.py", *options, DEVICE="cuda")

    assert result.returncode == 0, result.stdout
    benchmarks = {each.name.rpartition("::")[2]: each for each in sound_benchmarks(tmp_path / "out")}
    assert len(benchmarks) == 9
    assert "log" in benchmarks["test_native_print"].witnesses
    timed = benchmarks["test_own_timer[1-False]"]
    assert timed.time_ns == pytest.approx(timed.published_ns, rel=0.1)


def test_a_scripts_sessions_are_sorted_and_equal_its_own_totals(tmp_path, record_command):
    result = record_command(tmp_path, "gpu_sweep.py")

    assert result.returncode == 0, result.stderr
    *plain, scheduled = sound_benchmarks(tmp_path / "out")
    assert [len(each.rounds) for each in plain] == [3] * 9
    totals = [round(float(line) * 1000) for line in result.stdout.split()]
    assert [round_.device_ns for each in plain for round_ in each.rounds] == totals
    assert (len(scheduled.rounds), "log" in scheduled.witnesses) == (8, True)


def test_a_scripts_session_that_lost_a_kernel_stays_with_its_benchmark(tmp_path, record_command):
    assert record_command(tmp_path, "gpu_sweep.py", "lose").returncode == 0

    report = tracepipe.analyze(tmp_path / "out")
    assert [[round_.complete for round_ in each.rounds] for each in report.benchmarks] == [[True, True, False, True]]
    assert [(each.kind, each.rounds) for each in report.finding_list] == [("missing", [2])]


def test_the_rope_example(tmp_path, python):
    assert python(tmp_path, str(EXAMPLES / "rope.py"), "out").returncode == 0
    compiled, eager, graph = sound_benchmarks(tmp_path / "out")
    assert compiled.launches < eager.launches == graph.launches


def test_the_matmul_example(tmp_path, python):
    assert python(tmp_path, "-m", "pytest", str(EXAMPLES / "test_matmul.py"), "--tracepipe=out").returncode == 0
    benchmarks = sound_benchmarks(tmp_path / "out")
    flags = [(b.params["reduction"], b.precision["allow_bf16_reduced_precision_reduction"]) for b in benchmarks]
    assert sorted(flags) == [("full", "false")] * 2 + [("reduced", "true")] * 2
    assert all(each.tflops for each in benchmarks)
