"""Both promises, on simulated benchmarks of everyday work, half of them with a fault of the profiler."""

import random
from collections import defaultdict
from statistics import median

import pytest
from drill.recorder import Process
from drill.scenarios import draw

from tracepipe import analyze

BENCHMARKS = 600


@pytest.fixture(scope="module")
def drilled(tmp_path_factory):
    """For each benchmark: its scenario, its rounds' true times, its entry in the report and its findings."""
    folder, drawn = tmp_path_factory.mktemp("drill"), []
    for index in range(BENCHMARKS):
        rng = random.Random(f"drill {index}")
        scenario = draw(rng)
        drawn.append((scenario, Process(scenario, 1000 + index, rng).record(folder / f"case{index}x")))
    report, findings = analyze(folder), defaultdict(list)
    for finding in report.finding_list:
        findings[finding.benchmark].append(finding)
    return [(*truth, each, findings[each.name]) for truth, each in zip(drawn, report.benchmarks, strict=True)]


def fails(findings):
    return any(each.severity == "error" for each in findings)


def is_quiet(benchmark, findings):
    loud = [each for each in findings if each.severity != "info" and each.cause not in ("unlisted", "spillover")]
    return benchmark.status in ("sound", "varied") and not loud


def test_a_wrong_time_is_never_trusted(drilled):
    for scenario, true_ns, benchmark, _ in drilled:
        if benchmark.status not in ("doubtful", "unchecked"):
            assert all(each.device_ns == true_ns[each.number] for each in benchmark.complete_rounds), benchmark.name
            if scenario.work == "steady" and benchmark.time_ns:
                assert benchmark.time_ns == pytest.approx(median(true_ns), rel=0.05), benchmark.name


def test_a_sound_recording_never_fails(drilled):
    assert [each.name for scenario, _, each, findings in drilled if scenario.fault == "sound" and fails(findings)] == []


def test_a_proven_fault_fails_and_spares_the_whole_rounds(drilled):
    proven = [each for each in drilled if each[0].stalled or any(each[0].proves(*place) for place in each[0].lost)]
    assert len(proven) > BENCHMARKS / 4
    for scenario, true_ns, benchmark, findings in proven:
        assert fails(findings), benchmark.name
        whole = set(range(len(true_ns))) - {number for number, _ in scenario.lost | {scenario.stalled or (-1, 0)}}
        assert scenario.work != "steady" or whole <= {each.number for each in benchmark.complete_rounds}, benchmark.name


def test_doubt_is_kept_for_what_the_traces_leave_open(drilled):
    sound = [
        (scenario, each, is_quiet(each, found)) for scenario, _, each, found in drilled if scenario.fault == "sound"
    ]
    assert [each.name for scenario, each, quiet in sound if not (quiet or scenario.may_be_doubted)] == []
    assert sum(quiet for _, _, quiet in sound) > 0.75 * len(sound)
