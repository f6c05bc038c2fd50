import gzip
import json
import os
import signal

import pytest

import tracepipe
from tracepipe import TracepipeError
from tracepipe.recording.scripts.supervisor import run_recorded
from tracepipe.recording.settings import Settings


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, record_command, recordings):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "sitecustomize.py").write_text("import sys; sys.customized = 'ran'")
    search_path = os.pathsep.join([str(folder), os.getenv("PYTHONPATH", "")])
    result = record_command(folder, "sweep.py", options=["--timeout", "200"], PYTHONPATH=search_path)
    assert result.returncode == 0, result.stderr
    return folder, result, recordings(folder / "out")


def test_sessions_are_sorted_by_kind_and_size(sweep):
    _, result, found = sweep
    assert sorted(found) == ["sweep", "sweep-2", "sweep-3", "sweep-4"]
    assert found["sweep"].counts("aten::neg") == found["sweep-2"].counts("aten::neg") == [1, 1, 1]
    assert found["sweep-2"].manifest["params"] == {"first_session": "2"}
    assert found["sweep-3"].counts("aten::exp") == [1]
    assert found["sweep-4"].counts("aten::sin") == [2, 2]
    assert result.stderr.endswith("Recorded 9 sessions of 4 benchmarks. Next: tracepipe analyze out\n")


def test_idle_failed_and_unstopped_sessions_leave_nothing_unfinished(sweep, unfinished):
    folder, _, found = sweep
    assert unfinished(folder / "out") == []
    assert sorted(path.name for path in (folder / "out").iterdir()) == sorted(found)
    assert found["sweep-3"].files == ["manifest.json", "round_000.json", "round_000.log"]


def test_a_session_keeps_its_own_output_and_the_terminal_still_gets_it(sweep):
    _, result, found = sweep
    assert found["sweep"].text("round_002.log") == "launching kernels, native_4\n"
    assert found["sweep-2"].text("round_000.log") == "launching kernels, native_8\n"
    assert found["sweep"].text("round_000.err") == "complaint\n"
    assert found["sweep"].launches == [{"name": "neg_kernel", "round": number} for number in range(3)]
    printed = [line.removeprefix("launching kernels, ") for line in result.stdout.splitlines()[1:]]
    assert printed == ["outside", "native_4", "outside", "native_8"] * 3 + ["worker", "before_the_fork"] + [
        "step"
    ] * 6 + ["the end"]


def test_a_forked_worker_adds_nothing_to_the_log(sweep):
    assert sweep[2]["sweep-3"].text("round_000.log") == "launching kernels, before_the_fork\n"


def test_the_logs_of_a_session_of_several_steps_claim_no_round(sweep):
    scheduled = sweep[2]["sweep-4"]
    assert scheduled.files == ["launches.jsonl", "manifest.json", "output.log", "round_000.json", "round_001.json"]
    assert scheduled.launches == [{"name": "sin_kernel"}] * 4
    assert scheduled.text("output.log") == "launching kernels, step\n" * 4


def test_the_script_still_gets_its_own_exports(sweep):
    folder, _, found = sweep
    assert (folder / "own/8_1.json").read_bytes() == found["sweep-2"].traces[1].read_bytes()
    assert "traceEvents" in json.loads((folder / "own/idle.json").read_text())
    boards = [gzip.decompress(path.read_bytes()) for path in sorted((folder / "own/board").iterdir())]
    assert boards == [trace.read_bytes() for trace in found["sweep-4"].traces]


def test_the_users_sitecustomize_still_runs(sweep):
    assert sweep[1].stdout.startswith("sitecustomize: ran\n")


def test_two_ranks_under_torchrun(tmp_path, record_command, recorded, unfinished):
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    result = record_command(tmp_path, *torchrun, "sessions.py")

    assert result.returncode == 0, result.stderr
    benchmarks = tracepipe.analyze(tmp_path / "out").benchmarks
    assert [(b.name, b.rank, b.world_size, len(b.rounds)) for b in benchmarks] == [
        ("sessions", n, 2, 3) for n in (0, 1)
    ]
    assert recorded(tmp_path / "out/sessions/rank1").text("round_002.log") == "launching kernels, of_rank_1\n"
    assert unfinished(tmp_path / "out") == []


@pytest.mark.parametrize(("fate", "words"), [("fail", "the benchmark broke"), ("hang", "out/sessions/stacks.txt")])
def test_a_failure_or_hang_is_passed_on(tmp_path, record_command, recordings, unfinished, fate, words):
    result = record_command(tmp_path, "sessions.py", fate, options=["--timeout", "5"] * (fate == "hang"))

    assert (result.returncode, result.stdout.count("launching")) == (1, 3)
    assert words in result.stderr
    assert [len(each.traces) for each in recordings(tmp_path / "out").values()] == [2]
    (finding,) = unfinished(tmp_path / "out")
    assert "round 2, while running" in finding.message


@pytest.mark.parametrize(
    ("code", "expected", "words"),
    [
        ("import sys; assert 'torch' not in sys.modules", 2, "ran no torch.profiler session"),
        ("raise SystemExit(7)", 7, "failed with exit code 7. Recorded nothing."),
        ("import os; os.kill(os.getpid(), 9)", 128 + signal.SIGKILL, "Recorded nothing."),
    ],
)
def test_exit_codes_without_a_session(tmp_path, record_command, code, expected, words):
    result = record_command(tmp_path, "-c", code)
    assert result.returncode == expected
    assert words in result.stderr
    assert not list((tmp_path / "out").iterdir())


def test_wrong_usage_is_one_clear_error(tmp_path):
    with pytest.raises(TracepipeError, match=r"cannot run .*absent: No such file"):
        run_recorded([str(tmp_path / "absent")], tmp_path, Settings())
    with pytest.raises(TracepipeError, match="positive number of seconds"):
        Settings(timeout=-1)


def test_a_back_end_that_adds_the_device_events_itself_is_exported_whole(tmp_path, record_command, recorded):
    assert record_command(tmp_path, "monitor.py", "first.json", "second.json.gz").returncode == 0
    folder = recorded(tmp_path / "out/monitor")
    assert folder.counts("monitored") == [1, 1]
    own = [(tmp_path / "first.json").read_bytes(), gzip.decompress((tmp_path / "second.json.gz").read_bytes())]
    assert own == [each.read_bytes() for each in folder.traces]


@pytest.mark.parametrize("step", ["read_work", "RoundDraft"])
def test_a_failure_of_the_recorder_leaves_the_script_running(tmp_path, record_command, unfinished, step):
    script = (
        f"import torch; from tracepipe.recording.scripts import recorder; recorder.{step} = None\n"
        "for n in range(2):\n"
        "    with torch.profiler.profile() as p: torch.ones(1).neg()\n"
        "    p.export_chrome_trace(f'own{n}.json'); print('done', n)"
    )
    result = record_command(tmp_path, "-c", script)
    assert (result.returncode, result.stdout, result.stderr.count("recording failed")) == (0, "done 0\ndone 1\n", 1)
    assert all("aten::neg" in (tmp_path / f"own{n}.json").read_text() for n in range(2))
    assert [each.rounds for each in unfinished(tmp_path / "out")] == [[0]]


def test_a_profiler_that_steps_inside_a_compiled_function_is_recorded(tmp_path, record_command):
    script = (
        "import torch\n"
        "p = torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=1, active=1, repeat=2))\n"
        "step = torch.compile(lambda x: (x.neg(), p.step()), backend='eager')\n"
        "with p:\n"
        "    for _ in range(4): step(torch.ones(1))"
    )
    result = record_command(tmp_path, "-c", script)
    assert (result.returncode, "Recorded 2 sessions" in result.stderr) == (0, True)
