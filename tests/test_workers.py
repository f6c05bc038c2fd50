"""Several processes, on one machine and on a cluster."""

import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import psutil
import pytest
from builders import event, events, gist

from tracepipe import TracepipeError, analyze

BIN = Path(sys.executable).parent
PAUSING = """
import sys, time
from tracepipe import cli
from tracepipe.pipeline import batch

def pause(*arguments):
    print("paused", flush=True)
    time.sleep(600)

batch.Batch.read = pause
cli.main()
"""
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="the pause reaches forked workers only")


def test_the_report_is_the_same_for_any_number_of_jobs(many):
    alone = analyze(many, jobs=1)
    assert len(alone.finding_list) == 58
    assert [analyze(many, jobs=jobs) for jobs in (2, 3)] == [alone] * 2


def test_a_large_file_is_shared_out_in_ranges(tmp_path):
    host = [event("cpu_op", "x" * 2000, 1, 1)] * 6000
    launches = events("a b c " * 9 + "a ?b c")
    trace = [*launches[:20], *host, *launches[20:40], *host * 3, *launches[40:], *host]
    (tmp_path / "round_0.json").write_bytes(msgspec.json.encode({"traceEvents": trace}))
    steps = []
    report = analyze(tmp_path, jobs=2, progress=lambda done, total: steps.append(done / total))
    assert (report, report.benchmarks[0].rounds[0].device_ns) == (analyze(tmp_path, jobs=1), 580_000)
    assert gist(report) == [("unrecorded", "error", [0], "b")]
    assert len(steps) > 2


def test_a_script_needs_no_main_guard_and_may_have_used_polars_and_torch(many, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, polars, torch, tracepipe\n"
        "polars.DataFrame({'a': [2, 1]}).sort('a'), torch.ones(500, 500).sum()\n"
        "print(tracepipe.analyze(sys.argv[1], jobs=2).findings.height)\n"
    )
    assert subprocess.check_output([sys.executable, script, many], text=True, timeout=120) == "58\n"


def count_findings(folder):
    return len(analyze(folder, jobs=2).finding_list)


def test_it_works_inside_a_pool_whose_workers_may_have_no_children(many):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(count_findings, [many]) == 58


@pytest.fixture
def paused(many, start):
    """The command with two workers in mid-run."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = start(
        sys.executable, "-c", PAUSING, "analyze", many, "--jobs", 2, **pipes, env=environment, start_new_session=True
    )
    assert command.stdout.readline().startswith("paused")
    return command, psutil.Process(command.pid).children()


@needs_fork
def test_a_killed_worker_is_an_error_and_never_a_shorter_report(paused):
    command, workers = paused
    workers[0].kill()
    output, errors = command.communicate(timeout=60)
    assert (command.returncode, output.replace("paused", "").strip()) == (2, "")
    assert "worker process was killed" in errors


@needs_fork
@pytest.mark.parametrize("send", ["kill", "killpg"])
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_stops_every_worker(paused, send, name, code):
    command, workers = paused
    getattr(os, send)(command.pid, signal.Signals[name])
    assert (command.communicate(timeout=60)[1], command.returncode) == ("", code)
    assert [each.is_running() for each in workers] == [False, False]


def test_a_cluster_that_loses_a_worker_gives_the_local_report(many, start, free_port, tmp_path):
    address, quiet = f"tcp://127.0.0.1:{free_port}", ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start(BIN / "dask", "scheduler", "--host", "127.0.0.1", "--port", free_port, *quiet, port=free_port)
    options = ["--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path, *quiet]
    workers = [start(BIN / "dask", "worker", address, *options) for _ in range(2)]
    from distributed import Client

    with Client(address) as client:
        client.wait_for_workers(2, timeout=60)
    left = []

    def kill_one(done, total):
        left.append(total - done)
        workers[0].kill()

    assert analyze(many, scheduler=address, progress=kill_one) == analyze(many, jobs=1)
    assert left[0] > 0


def test_a_wrong_scheduler_address_is_one_line(many):
    with pytest.raises(TracepipeError, match="no Dask scheduler"):
        analyze(many, scheduler="nonsense://127.0.0.1:1")
