"""The rules of matching, on rounds that can be added up by hand."""

import pytest
from builders import doubted, event, events, gist, lost, microseconds, printed, write_rounds, write_trace

from tracepipe import analyze

CASES = {
    "sound": (["a b c"] * 3, {}, [], 60),
    "another order is no fault": (["a b c", "c a b", "b c a"], {"log": "a b c " * 3}, [], 60),
    "a call with no record": (["a b c", "a ?b c"], {}, [("unrecorded", "error", [1], "b")], 60),
    "most rounds are the faulty ones": (
        ["a b c"] + ["?a b c"] * 4,
        {},
        [("unrecorded", "error", [1, 2, 3, 4], "a")],
        60,
    ),
    "only the log can name the gap": (
        ["a ?b c"] * 2,
        {"log": "a b c " * 2},
        [("unrecorded", "error", [0, 1], "b")],
        None,
    ),
    "nothing can name the gap": (["a ?b c"] * 2, {}, [("unrecorded", "error", [0, 1], None)], None),
    "logged and never launched": (["a c"] * 2, {"log": "a b c " * 2}, [("no_launch", "error", [0, 1], "b")], None),
    "only rounds say so": (["a b c", "a b c", "a c"], {}, [("no_launch", "warning", [2], "b")], 60),
    "no calls: the union is right": (
        ["a b c", "b c", "b c"],
        {"calls": False},
        [("unrecorded", "error", [1, 2], "a")],
        60,
    ),
    "no calls: a late one-off": (["a b", "a b", "a b d"], {"calls": False}, [doubted([0, 1], "d")], 70),
    "beyond the log": (["a b", "a b d@add", "a b"], {"log": "a b " * 3}, [("unlisted", "warning", [1], "d")], 30),
    "a flush": (["d a b"] * 2, {"log": "a b " * 2}, [("unlisted", "warning", [0, 1], "d")], 70),
    "set-up, warm-up and teardown in the log": (["a b c"] * 2, {"log": "x y " + "a b c " * 5 + "z"}, [], 60),
    "several units a round": (["a b a b a b"] * 2, {"log": "a b " * 7}, [], 90),
    "a log printed once, at capture": (["[a,b,c]"] * 3, {"log": "a b c"}, [], 60),
    "a node lost in one replay": (["[a,b,c]", "[a,?b,c]", "[a,b,c]"], {}, [("unrecorded", "error", [1], "b")], 60),
    "no replay is whole": (
        ["[a,?b,c,d,e]", "[a,b,?c,d,e]", "[a,b,c,?d,e]"],
        {},
        [lost([0, 1, 2], "b")],
        None,
    ),
    "two graphs are not held against each other": (["[a,b,c] [a,b]"] * 3, {}, [], 90),
    "spill-over": (["!d a b", "a b"], {}, [("spillover", "warning", [0], "d")], 30),
    "a first launch whose call was not recorded": (["!a b c"] * 2, {"log": "a b c " * 2}, [], 60),
    "most replays lost most of their head": (
        ["[a,b,c,d]"] + ["[?a,?b,?c,d]"] * 3,
        {},
        [doubted([1, 2, 3], "a")],
        100,
    ),
    "no calls: most rounds lost most of their head": (
        ["a b c d"] + ["d"] * 3,
        {"calls": False},
        [("unrecorded", "error", [1, 2, 3], "a")],
        100,
    ),
    "a smaller graph in every round": (["[a,b,c,d] " * 8 + "[a,b,c]"] * 2, {}, [], 860),
    "two odd replays among many": (["[?a,?b,c,d] " * 2 + "[a,b,c,d] " * 20], {}, [doubted([0], "a")], None),
    "one short round condemns no other": (
        ["d a"] * 4 + ["a"],
        {"log": "a " * 5},
        [("no_launch", "warning", [4], "d"), ("unlisted", "warning", [0, 1, 2, 3], "d")],
        50,
    ),
    "rounds without calls outvote nobody": (
        ["a b c", "!b !c", "!b !c"],
        {},
        [("unrecorded", "error", [1, 2], "a")],
        60,
    ),
    "only the first call was lost": (["a b c", "!a b c", "!a b c"], {}, [], 60),
    "a log does not turn a loss into an extra": (
        ["d a", "a", "a"],
        {"log": "a " * 3, "calls": False},
        [("unrecorded", "error", [1, 2], "d"), ("unlisted", "warning", [0], "d")],
        50,
    ),
    "a fill of no bytes": (["a ?~fill b"] * 2, {}, [], 30),
    "a lost copy": (["a ~copy", "a ?~copy"], {}, [("unrecorded", "error", [1], "Memcpy DtoD (Device -> Device)")], 15),
}


@pytest.mark.parametrize(("rounds", "options", "findings", "time_us"), CASES.values(), ids=CASES)
def test_rule(tmp_path, rounds, options, findings, time_us):
    report = analyze(write_rounds(tmp_path, *rounds, **options))
    assert gist(report) == findings
    assert report.benchmarks[0].time_ns == (time_us and time_us * 1000)


def test_a_replay_with_no_record_lacks_all_its_nodes(tmp_path):
    (benchmark,) = analyze(write_rounds(tmp_path, "c [a,b]", "c [a,b]", "c []")).benchmarks
    assert [each.missing for each in benchmark.rounds] == [0, 0, 2]
    assert microseconds(benchmark, "corrected_ns") == [60, 60, 60]


def test_different_work_is_varied_and_complete(tmp_path):
    report = analyze(write_rounds(tmp_path, "a b", "c d d", "a e"))
    assert (report.benchmarks[0].status, gist(report)) == ("varied", [])
    assert [each.complete for each in report.benchmarks[0].rounds] == [True] * 3


def test_no_witness_is_never_sound(tmp_path):
    (benchmark,) = analyze(write_rounds(tmp_path, "a b", calls=False)).benchmarks
    assert (benchmark.status, benchmark.witnesses, benchmark.rounds[0].unchecked) == ("unchecked", [], 2)


def test_an_empty_round_has_no_time(tmp_path):
    report = analyze(write_rounds(tmp_path, "", ""))
    assert gist(report) == [("empty", "error", [0, 1], None)]
    assert report.benchmarks[0].time_ns is None


def test_launches_during_capture_need_no_kernel(tmp_path):
    capture = [
        event("cuda_runtime", "cudaStreamBeginCapture", 10, 1, correlation=1),
        event("cuda_runtime", "cudaLaunchKernel", 20, 1, correlation=2),
        event("cuda_runtime", "cudaStreamEndCapture", 30, 1, correlation=3),
    ]
    report = analyze(write_trace(tmp_path / "trace.json", capture + events("[a]")))
    assert (gist(report), report.benchmarks[0].time_ns) == ([], 10_000)


def test_rocm_calls_name_their_kernel(tmp_path):
    lost = event("cuda_runtime", "hipLaunchKernel", 5000, 1, correlation=200, kernel="_Z5scalePfi")
    report = analyze(write_trace(tmp_path / "round_0.json", [*events("a"), lost]))
    assert gist(report) == [("unrecorded", "error", [0], "scale(float*, int)")]


@pytest.mark.parametrize("logged", ["_Z5scalePfi", "scale", "scale(float*, int)"])
def test_a_log_may_spell_a_name_less_specifically(tmp_path, logged):
    write_rounds(tmp_path, *[["scale(float*, int):5", "b"]] * 2)
    (tmp_path / "run.log").write_text(f"launching kernels, {logged}\nlaunching kernels, b\n" * 2)
    report = analyze(tmp_path)
    assert (gist(report), report.benchmarks[0].rounds[0].listed_ns) == ([], 25_000)


def test_a_lost_kernel_keeps_its_recorded_name_when_no_round_is_whole(tmp_path):
    write_rounds(tmp_path, ["scale(float*):5", "c"], ["b", "c"], log="scale b c " * 2)
    assert set(analyze(tmp_path).finding_list[0].kernels) == {"scale(float*)", "b"}


def test_sections_of_a_pytest_log_pair_by_name(tmp_path):
    write_rounds(tmp_path / "test_x_size_1", "a b", "a b")
    write_rounds(tmp_path / "test_x_size_2", "a b", "a b")
    sections = {"1": "a b a b", "2": "a b c a b c", "3": "d d"}
    (tmp_path / "pytest.log").write_text("".join(f"t.py::test_x[size={n}] {printed(s)}" for n, s in sections.items()))
    findings = [(each.kind, each.severity, each.benchmark) for each in analyze(tmp_path).finding_list]
    assert findings == [("missing", "error", "test_x_size_2"), ("unmatched_log", "info", None)]


def test_a_stray_log_belongs_to_the_only_benchmark(tmp_path):
    report = analyze(write_rounds(tmp_path, "a", "a", log="x y x y"))
    assert report.finding_list[0].kernels == ["x", "y"]
    assert "fell back to eager" in report.finding_list[0].message


def test_a_stray_log_among_several_benchmarks_is_never_a_pass(tmp_path):
    write_rounds(tmp_path / "one", "a", "a")
    write_rounds(tmp_path / "two", "b", "b")
    (tmp_path / "run.log").write_text(printed("x y x y"))
    assert gist(analyze(tmp_path)) == [("unmatched_log", "error", [], "x")]


def test_the_message_gives_evidence_effect_cause_and_remedy(tmp_path):
    (finding,) = analyze(write_rounds(tmp_path, "a b c", "a b ?c", log="a b c " * 2)).finding_list
    assert finding.message == (
        "Round 1: 1 of 3 launches is missing: c (launch 3). Evidence: the trace holds its launch call but no device "
        "record; the log (run.log) lists it; other rounds have it. It takes about 30.0 us, so the 30.0 us recorded is "
        "50% too low; the estimate is 60.0 us. It likely ended after the profiler stopped: synchronise every device "
        "before the end of a round."
    )


@pytest.mark.parametrize(
    ("logged", "other", "title"),
    [("test_x[dim=-1]", "test_x[dim=1]", "t.py::test_x[dim=-1]"), ("fwd/test_x", "bwd/test_x", "fwd.py::test_x")],
)
def test_a_section_is_not_forced_on_a_benchmark_of_a_like_name(tmp_path, logged, other, title):
    write_rounds(tmp_path / logged, "a", "a")
    write_rounds(tmp_path / other, "b", "b")
    (tmp_path / "pytest.log").write_text(f"{title} {printed('a a')}")
    assert gist(analyze(tmp_path)) == []


def test_hundreds_of_logs_may_list_the_same_kernels(tmp_path):
    for number in range(260):
        write_rounds(tmp_path / f"shape{number}x", "a b")
        (tmp_path / f"shape{number}x.log").write_text(printed("a c b" if number == 259 else "a b"))
        (tmp_path / f"copy{number}x.log").write_text(printed("a b"))
    assert [(each.kind, each.benchmark) for each in analyze(tmp_path).finding_list] == [("missing", "shape259x")]


def test_one_round_without_the_logs_kernel_is_no_fall_back(tmp_path):
    (finding, _) = analyze(write_rounds(tmp_path, "a b", "a", "a b", log="b b b")).finding_list
    assert "the profiler was paused" in finding.message


def test_unlisted_kernels_help_to_place_a_loss(tmp_path):
    (benchmark,) = analyze(write_rounds(tmp_path, "a b c", "a c", "a b c", log="b b b")).benchmarks
    assert [each.position for each in benchmark.rounds[1].differences] == [1]
