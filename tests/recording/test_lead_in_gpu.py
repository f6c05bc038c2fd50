"""On a real GPU, the lead-in prevents the loss, and the recorder's conditions hold."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import cupti
import pytest
import torch

import tracepipe

pytestmark = pytest.mark.gpu

WAYS = ["record", "pytest", "command", "protect"]
EVENTS = 4


@pytest.fixture(scope="module", params=["simulated", "real"])
def runs(request, tmp_path_factory, python, record_command):
    """The folder and the output of each way, with the lead-in and without. They pause, so they run side by side."""
    folder = tmp_path_factory.mktemp(request.param)
    if (torch.version.cuda or "") < "13":
        pytest.skip("the libraries that lose records stand in for the CUPTI of CUDA 13")
    if request.param == "simulated":
        variables = {"LD_PRELOAD": cupti.simulated(folder), "LOSE_HEAD": "1000"}
    elif wheel := os.getenv("CUPTI_WHEEL"):
        variables = {"LD_PRELOAD": cupti.real(folder, wheel), "PAUSE": "15"}
    else:
        pytest.skip("CUPTI_WHEEL must name a wheel of nvidia-cuda-cupti-cu12 12.8")

    def run(way, has_lead_in):
        own = folder / f"{way}-{has_lead_in}"
        own.mkdir()
        if way == "pytest":
            options = [
                "--tracepipe=out",
                "--benchmark-json=published.json",
                *["--tracepipe-lead-in=0"] * (not has_lead_in),
            ]
            result = python(own, "-m", "pytest", "heads.py", "-p", "no:cacheprovider", *options, **variables)
        elif way == "command":
            result = record_command(own, "heads.py", "plain", options=["--lead-in=0"] * (not has_lead_in), **variables)
        else:
            result = python(own, "heads.py", way, *["0"] * (not has_lead_in), **variables)
        assert result.returncode == 0, result.stdout + result.stderr
        return own, result.stdout

    cases = [(way, has_lead_in) for way in WAYS for has_lead_in in (True, False)]
    with ThreadPoolExecutor(len(cases)) as pool:
        return dict(zip(cases, pool.map(run, *zip(*cases, strict=True)), strict=True))


def kept_events(runs, way, has_lead_in):
    """For each round of the three kinds of work."""
    folder, printed = runs[way, has_lead_in]
    if way == "protect":
        return [count for counts in json.loads(printed).values() for count in counts]
    return [each.device_events for each in tracepipe.analyze(folder / "out").traces]


@pytest.mark.parametrize("way", WAYS)
def test_nothing_is_lost_with_the_lead_in_and_something_without(runs, way):
    assert kept_events(runs, way, True) == [EVENTS] * 9
    assert sum(count < EVENTS for count in kept_events(runs, way, False)) >= 3


@pytest.mark.parametrize("way", WAYS[:3])
def test_no_head_is_in_doubt_and_the_manifest_says_why(runs, way):
    out = runs[way, True][0] / "out"
    assert [each.status for each in tracepipe.analyze(out).benchmarks] == ["sound"] * 3
    assert [json.loads(each.read_text())["lead_in"]["is_enough"] for each in out.rglob("manifest.json")] == [True] * 3


def test_an_unchanged_harness_publishes_the_true_time(runs):
    whole, short = (tracepipe.analyze(runs["pytest", each][0]).benchmarks for each in (True, False))
    assert [each.published_ns for each in whole] == pytest.approx([each.time_ns for each in whole], rel=0.001)
    assert sum(each.published_ns for each in short) < 0.9 * sum(each.time_ns for each in whole)


def recorded(folder, work, **options):
    report = tracepipe.analyze(tracepipe.record(work, folder, **options))
    return report, report.benchmarks[0]


def test_the_lead_in_leaves_no_trace(tmp_path):
    x = torch.ones(8, device="cuda")
    state, allocations = torch.cuda.get_rng_state(), torch.cuda.memory_stats()["allocation.all.allocated"]
    report, benchmark = recorded(tmp_path, x.neg_, rounds=300)
    assert ({each.device_events for each in report.traces}, benchmark.status) == ({1}, "sound")
    assert torch.cuda.get_rng_state().equal(state)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocations


def test_protection_starts_no_context(tmp_path, python):
    script = "import torch, tracepipe; tracepipe.protect()\n"
    script += "from tracepipe.recording.profiler import lead_in\nlead_in._launch = print\n"
    script += "p = torch.profiler.profile(); p.start(); print(torch._C._cuda_hasPrimaryContext(0))"
    assert python(tmp_path, "-c", script).stdout == "False\n"


def test_the_span_of_overlapping_streams_is_their_time_without_the_profiler(tmp_path):
    streams = [torch.cuda.Stream() for _ in range(4)]

    def work():
        for stream in streams:
            with torch.cuda.stream(stream):
                torch.cuda._sleep(2_000_000)

    _, benchmark = recorded(tmp_path, work)
    assert median(each.span_ns for each in benchmark.rounds) == pytest.approx(benchmark.elapsed_ns, rel=0.05)


def test_a_flushed_cache_makes_a_kernel_slower(tmp_path):
    x = torch.ones(4 << 20, device="cuda")
    warm, cold = (recorded(tmp_path, x.neg_, flush_l2=each)[1] for each in (False, True))
    assert (cold.launches, cold.params, cold.time_ns > 1.2 * warm.time_ns) == (1, {"l2": "flushed"}, True)


def test_an_upload_from_another_thread_is_not_the_benchmarks_but_autograd_is(tmp_path):
    x, batch = torch.randn(4096, 4096, device="cuda", requires_grad=True), torch.ones(1 << 22).pin_memory()
    is_done, stream = threading.Event(), torch.cuda.Stream()

    def work():
        torch.autograd.grad((x @ x).sum(), x)

    def upload():
        with torch.cuda.stream(stream):
            while not is_done.wait(0.001):
                batch.to("cuda")

    _, alone = recorded(tmp_path, work)
    (thread := threading.Thread(target=upload)).start()
    try:
        report, beside = recorded(tmp_path, work)
    finally:
        is_done.set()
        thread.join()
    assert (alone.status, "other_thread" in {each.kind for each in report.finding_list}) == ("sound", True)
    assert beside.time_ns == pytest.approx(alone.time_ns, rel=0.05)


def test_two_functions_under_inductors_benchmarker_are_two_benchmarks(tmp_path, record_command):
    script = (
        "import torch; from torch._inductor.utils import do_bench_using_profiling as bench\n"
        "x = torch.ones(1 << 22, device='cuda')\n"
        "for rep in (20, 30): bench(x.sin, rep=rep), bench(lambda: x.cos().exp(), rep=rep)"
    )
    assert record_command(tmp_path, "-c", script).returncode == 0
    assert [(each.status, each.launches) for each in tracepipe.analyze(tmp_path / "out").benchmarks] == [
        ("sound", 1),
        ("sound", 2),
    ]
