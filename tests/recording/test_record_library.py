import json
import os
import signal
from pathlib import Path

import pytest
import torch

import tracepipe
from tracepipe import TracepipeError, log_launch
from tracepipe.recording import library

x = torch.ones(4)


@pytest.fixture
def matmul():
    """torch's matmul flags, put back afterwards."""
    flags = torch.backends.cuda.matmul
    if not hasattr(torch.backends, "fp32_precision"):
        pytest.skip("needs a newer torch")
    before = flags.fp32_precision, flags.allow_bf16_reduced_precision_reduction
    yield flags
    flags.fp32_precision, flags.allow_bf16_reduced_precision_reduction = before


def test_each_round_holds_one_call_and_no_set_up_or_warm_up(tmp_path, recorded):
    calls = []

    def setup():
        calls.append("setup")
        x.exp()

    def negate():
        calls.append("call")
        x.neg()

    folder = recorded(tracepipe.record(negate, tmp_path, rounds=2, warmup=1, setup=setup, timeout=100))

    assert calls == ["setup", "call"] * 3
    assert folder.path == tmp_path / "negate"
    assert folder.files == ["manifest.json", "round_000.json", "round_001.json"]
    assert (folder.counts("aten::neg"), folder.counts("aten::exp")) == ([1, 1], [0, 0])


def test_a_round_is_whole_on_disk_before_the_next_begins(tmp_path, recorded):
    seen = []

    def look():
        folder = recorded(tmp_path / "neg")
        seen.append((folder.manifest["progress"], folder.counts("aten::neg")))

    tracepipe.record(x.neg, tmp_path, rounds=2, warmup=1, setup=look)

    assert seen == [({"round": number, "phase": "setup"}, counts) for number, counts in [(None, []), (0, []), (1, [1])]]
    assert recorded(tmp_path / "neg").manifest["progress"] is None


def test_the_manifest_reaches_the_report_and_holds_no_path(tmp_path, recorded, matmul):
    def setup():
        matmul.allow_bf16_reduced_precision_reduction = False

    params = {
        "size": (8, 64),
        "dtype": torch.float16,
        "file": tmp_path / "a.bin",
        "op": torch.neg,
        "x": x,
        "o": object(),
    }
    folder = tracepipe.record(
        x.neg, tmp_path, name="a/b[1]", rounds=1, setup=setup, params=params, flops=4, io_bytes=32
    )

    (benchmark,) = tracepipe.analyze(tmp_path).benchmarks
    assert benchmark.name == "a/b[1]"
    assert list(benchmark.params.values()) == ["[8, 64]", "torch.float16", "a.bin", "neg", "torch.float32[4]", "object"]
    assert benchmark.precision["allow_bf16_reduced_precision_reduction"] == "false"
    assert benchmark.environment.torch == torch.__version__
    manifest = recorded(folder).manifest
    assert (manifest["flops"], manifest["io_bytes"]) == (4, 32)
    assert str(tmp_path) not in json.dumps(manifest)


@pytest.mark.parametrize(("setting", "expected"), [("tf32", "true"), ("ieee", "false")])
def test_tf32_is_read_when_set_by_the_newer_flag(tmp_path, recorded, matmul, setting, expected):
    matmul.fp32_precision = setting
    assert recorded(tracepipe.record(x.neg, tmp_path, rounds=1)).manifest["precision"]["allow_tf32"] == expected


def test_a_second_run_neither_mixes_with_the_first_nor_destroys_it(tmp_path):
    first = tracepipe.record(x.neg, tmp_path, rounds=2)
    before = {file: file.read_bytes() for file in first.iterdir()}

    tracepipe.record(x.neg, tmp_path, rounds=1)

    assert {file: file.read_bytes() for file in first.iterdir()} == before
    benchmarks = tracepipe.analyze(tmp_path).benchmarks
    assert [(each.name, len(each.rounds)) for each in benchmarks] == [("neg", 2), ("neg (run 2)", 1)]


def test_names_that_look_alike_or_like_rounds_stay_apart(tmp_path):
    names = ["step_1", "step_2", "rank0", "a/b", "a_b", "a:b", "..", "é", "x" * 300, "x" * 301]
    for name in names:
        assert tracepipe.record(x.neg, tmp_path, name=name, rounds=1).parent == tmp_path

    benchmarks = tracepipe.analyze(tmp_path).benchmarks
    assert {(each.name, each.rank, each.rounds[0].number) for each in benchmarks} == {(name, None, 0) for name in names}


def test_a_benchmark_may_change_directory(tmp_path, monkeypatch, recorded):
    monkeypatch.chdir(tmp_path)
    tracepipe.record(lambda: os.chdir(tmp_path / "out"), "out", rounds=2)
    assert len(recorded(tmp_path / "out" / "lambda").traces) == 2


def test_only_launches_inside_rounds_are_logged(tmp_path, recorded):
    def launch():
        log_launch("scale", grid=torch.Size([4, 2]))
        log_launch("skipped", grid=[0])

    log_launch("before")
    folder = tracepipe.record(launch, tmp_path, rounds=2, setup=lambda: log_launch("flush"))

    assert recorded(folder).launches == [{"name": "scale", "round": number, "grid": [4, 2]} for number in (0, 1)]
    assert "log" in tracepipe.analyze(tmp_path).benchmarks[0].witnesses


def test_log_launch_breaks_no_compiled_graph(tmp_path):
    graphs = []

    @torch.compile(fullgraph=True, backend=lambda graph, inputs: graphs.append(graph) or graph)
    def compiled(x):
        tracepipe.log_launch("inside")
        return x.neg()

    tracepipe.record(lambda: compiled(x), tmp_path, rounds=1, warmup=1)
    assert len(graphs) == 1


def test_a_failure_is_passed_on_and_leaves_the_recording_unfinished(tmp_path, unfinished):
    divisors = iter([1, 0])
    with pytest.raises(ZeroDivisionError):
        tracepipe.record(lambda: 1 / next(divisors), tmp_path, warmup=0, timeout=100)

    (finding,) = unfinished(tmp_path)
    assert "round 1, while running" in finding.message
    assert not torch.autograd._profiler_enabled()
    assert not list(tmp_path.rglob("stacks.txt"))


def test_an_export_that_writes_nothing_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.autograd.profiler.profile, "export_chrome_trace", lambda *args: None)
    with pytest.raises(TracepipeError, match="could not write"):
        tracepipe.record(x.neg, tmp_path)


@pytest.mark.parametrize(
    "wrong",
    [
        {"fn": x},
        {"setup": 3},
        {"name": " "},
        {"rounds": 0},
        {"rounds": 2.5},
        {"warmup": -1},
        {"timeout": 0},
        {"timeout": float("nan")},
        {"flops": "many"},
        {"io_bytes": -1},
    ],
    ids=str,
)
def test_a_wrong_argument_is_named_and_nothing_is_recorded(tmp_path, wrong):
    with pytest.raises(TracepipeError, match=next(iter(wrong))):
        tracepipe.record(**{"fn": x.neg, "out": tmp_path} | wrong)
    assert not list(tmp_path.iterdir())


def test_a_file_is_no_output_folder():
    with pytest.raises(TracepipeError, match="cannot record into"):
        tracepipe.record(x.neg, Path(__file__))


def test_a_running_profiler_is_left_alone(tmp_path):
    with torch.profiler.profile(), pytest.raises(TracepipeError, match="two cannot run at once"):
        tracepipe.record(x.neg, tmp_path)


@pytest.mark.parametrize(
    ("fate", "phase", "words"),
    [
        ("hang", "stopping", "while stopping the profiler"),
        ("SIGTERM", "setup", "in set-up"),
        ("SIGKILL", "running", "while running"),
        ("SIGKILL", "export", "in the export"),
    ],
)
def test_a_hang_or_a_kill_leaves_the_rank_round_and_phase(tmp_path, python, recorded, unfinished, fate, phase, words):
    result = python(tmp_path, "stalls.py", fate, phase, SLURM_PROCID="1", SLURM_NTASKS="2")

    assert result.returncode == (1 if fate == "hang" else -signal.Signals[fate])
    (finding,) = unfinished(tmp_path / "out")
    assert (finding.rank, finding.rounds) == (1, [2])
    assert f"Rank 1 stopped in round 2, {words}" in finding.message
    folder = recorded(tmp_path / "out" / "stalls" / "rank1")
    assert len(folder.traces) == 2
    if fate != "SIGKILL":
        assert "in stall_in_round_2" in folder.text("stacks.txt")
        assert "in bystander" in folder.text("stacks.txt")
    else:
        assert "stacks.txt" not in folder.files


@pytest.mark.parametrize(("warmup", "timed"), [(0, []), (1, []), (3, [2])])
def test_the_last_of_several_warm_up_calls_is_timed(tmp_path, monkeypatch, recorded, warmup, timed):
    calls, seen = [], []
    monkeypatch.setattr(library, "elapsed_ns", lambda fn: (seen.append(len(calls)), fn(), 77)[-1])
    folder = tracepipe.record(lambda: calls.append(1), tmp_path, rounds=1, warmup=warmup)
    assert (seen, len(calls), recorded(folder).manifest["elapsed_ns"]) == (timed, warmup + 1, 77 if timed else None)


def test_a_warm_up_call_that_is_slower_than_a_profiled_one_gives_no_elapsed_time(tmp_path, monkeypatch, recorded):
    monkeypatch.setattr(library, "elapsed_ns", lambda fn: 10**12)
    assert recorded(tracepipe.record(x.neg, tmp_path, rounds=1)).manifest["elapsed_ns"] is None


def test_the_cache_is_flushed_after_the_set_up_and_outside_the_window(tmp_path, monkeypatch, recorded):
    order = []
    monkeypatch.setattr(library.CacheFlusher, "flush", lambda self: order.append(("flush", library.is_profiling())))
    options = {"rounds": 1, "warmup": 1, "setup": lambda: order.append("setup"), "flush_l2": True}
    folder = tracepipe.record(lambda: order.append("call"), tmp_path, **options)
    assert (order, recorded(folder).manifest["params"]) == (["setup", ("flush", False), "call"] * 2, {"l2": "flushed"})
