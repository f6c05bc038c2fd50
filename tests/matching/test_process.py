"""CUPTI 24 to 28 drops the first records of a session, and sessions of one process speak for each other."""

import pytest
from builders import doubted, events, gist, lost, steps, verdict, write_rounds, write_trace

from tracepipe import analyze

OLD = {"cupti_version": 26}
GRAPH = "[a,b]"


def statuses(folder, *benchmarks):
    """Each benchmark is the rounds of one test, and all ran in one process."""
    for place, rounds in enumerate(benchmarks):
        write_rounds(folder / f"test_{place}x", *rounds, first_session=10 * place, **OLD)
    return [each.status for each in analyze(folder).benchmarks]


@pytest.mark.parametrize(("version", "status"), [(23, "sound"), (24, "doubtful"), (28, "doubtful"), (29, "sound")])
def test_the_versions(tmp_path, version, status):
    assert verdict(analyze(write_rounds(tmp_path, GRAPH, GRAPH, cupti_version=version)))[0] == status


CASES = {
    "an answered call": (["a [b]"] * 2, ("sound", 30, [])),
    "a graph": ([GRAPH] * 2, ("doubtful", 30, [doubted([0, 1], None)])),
    "an equal replay follows": ([f"{GRAPH} {GRAPH}"] * 2, ("sound", 60, [])),
    "another replay follows": ([f"{GRAPH} [c]"] * 2, ("doubtful", 60, [doubted([0, 1], None)])),
    "an unanswered fill": (["?~fill a"] * 2, ("doubtful", 10, [doubted([0, 1], None)])),
    "an answered fill": (["~fill a"] * 2, ("sound", 15, [])),
    "a kernel with no call": (["!a@mm b"] * 2, ("sound", 30, [])),
    "spill-over takes the loss": (["!b [a] b@mm"] * 2, ("sound", 30, [("spillover", "warning", [0, 1], "b")])),
    "the tail of another replay": ([f"{GRAPH} {GRAPH}", f"[?a,b] {GRAPH}"], ("faulty", 60, [lost([1], "a")])),
    "the tail of a graph at another place": (["[?a,b] [a,b]"] * 2, ("faulty", None, [lost([0, 1], None)])),
    "a tail that does not open its session": (["c [a,b]", "c [?a,b]"], ("doubtful", 60, [doubted([1], "a")])),
    "the tail of another graph id": (["1[a,b] 1[a,b]", "2[b]"], ("doubtful", 40, [doubted([1], None)])),
    "a later whole head outranks a tail": (["[b] [a,b]", "c"], ("varied", 40, [])),
    "a loss before a graph": (["?c d", GRAPH], ("faulty", None, [lost([0, 1], None)])),
    "a loss before a kernel with no call": (["-a@mm ?b", "!a@mm b"], ("faulty", 30, [lost([0], "a")])),
    "a loss that did not last": (["[?a,b]", GRAPH], ("faulty", 30, [lost([0], "a"), doubted([1], None)])),
}


@pytest.mark.parametrize(("rounds", "expected"), CASES.values(), ids=CASES)
def test_one_benchmark(tmp_path, rounds, expected):
    assert verdict(analyze(write_rounds(tmp_path, *rounds, **OLD))) == expected


SUITES = {
    "a later whole head vouches": ([[GRAPH] * 2, ["a"]], ["sound", "sound"]),
    "an earlier one does not": ([["a"], [GRAPH]], ["sound", "doubtful"]),
    "an earlier loss condemns": ([["?a b"], [GRAPH], ["?~fill a"], ["!a@mm b"]], ["faulty"] * 4),
    "so does one behind a fill": ([["?~fill ?a b"], [GRAPH]], ["faulty", "faulty"]),
    "so does a replay's": ([[GRAPH, "[?a,b]"], ["[c]"]], ["faulty", "faulty"]),
    "a later loss does not": ([[GRAPH], ["?a b"]], ["doubtful", "faulty"]),
    "nor a loss in mid-round": ([["a ?b"], [GRAPH]], ["faulty", "doubtful"]),
    "a lone one after two losses does not": ([["?a b"] * 2, [GRAPH], ["a"]], ["faulty", "doubtful", "sound"]),
    "nor one amid losses": ([["?a b"] * 2, [GRAPH], ["?a b", "a b", "?a b"]], ["faulty", "doubtful", "faulty"]),
    "but two in a row do": ([["?a b"] * 2, [GRAPH] * 2, ["a"] * 2], ["faulty", "sound", "sound"]),
    "a whole head outranks a loss": ([["?a b"], [GRAPH] * 2, ["a"], [GRAPH]], ["faulty", "sound", "sound", "doubtful"]),
}


@pytest.mark.parametrize(("benchmarks", "expected"), SUITES.values(), ids=SUITES)
def test_a_suite(tmp_path, benchmarks, expected):
    assert statuses(tmp_path, *benchmarks) == expected


def test_a_head_that_nothing_names_is_one_missing_launch(tmp_path):
    statuses(tmp_path, ["?a b"], ["?~fill@zero_ a"], [GRAPH])
    report = analyze(tmp_path)
    assert [(each.time_ns, each.rounds[0].missing) for each in report.benchmarks] == [(None, 1)] * 3
    assert [each.witnesses for each in report.finding_list] == [["launch_calls"], ["process"], ["process"]]
    assert "launched by zero_" in report.finding_list[1].message


@pytest.mark.parametrize("change", ["nothing", "pid", "ids", "schedule", "input"])
def test_only_sessions_of_one_process_that_were_started_alike_count(tmp_path, change):
    write_rounds(tmp_path / "first", "?a b", **OLD)
    later = events(GRAPH, start=900_000, first_id=100 if change == "ids" else 9000)
    if change == "pid":
        later = [each | {"pid": 5} if each["cat"] == "cuda_runtime" else each for each in later]
    if change == "schedule":
        later += [steps("a")[0] | {"ts": 899_000, "dur": 5000}]
    write_trace(tmp_path / "second/round_0.json", later, **OLD)
    report = analyze([tmp_path / "first", tmp_path / "second"] if change == "input" else tmp_path)
    assert report.benchmarks[1].status == ("faulty" if change == "nothing" else "doubtful")


def test_a_later_step_of_the_session_vouches_for_its_first(tmp_path):
    assert verdict(analyze(write_trace(tmp_path / "trace.json", steps(GRAPH, GRAPH), **OLD))) == ("sound", 30, [])


def test_work_before_the_first_step_takes_the_loss(tmp_path):
    trace = events("c", start=10, first_id=1) + steps(GRAPH, "[d]")
    assert gist(analyze(write_trace(tmp_path / "trace.json", trace, **OLD))) == []


def test_the_verdicts_do_not_depend_on_how_the_work_is_shared(tmp_path):
    for place in range(400):
        write_rounds(
            tmp_path / f"test_{place}x", *["?a b" if place == 200 else GRAPH] * 4, first_session=4 * place, **OLD
        )
    report = analyze(tmp_path, jobs=2)
    assert [each.status for each in report.benchmarks] == ["doubtful"] * 200 + ["faulty"] * 200
    assert report == analyze(tmp_path, jobs=1)


@pytest.mark.parametrize(
    ("rounds", "severity"), [(["a b", "b"], "error"), (["b", "a b"], "warning"), (["a b", "a"], "warning")]
)
def test_without_calls_the_tail_of_an_earlier_round_has_lost_its_head(tmp_path, rounds, severity):
    assert [each.severity for each in analyze(write_rounds(tmp_path, *rounds, calls=False)).finding_list] == [severity]


def test_a_step_in_mid_session_has_no_head_to_lose(tmp_path):
    report = analyze(write_trace(tmp_path / "trace.json", steps("a b", "b", calls=False)))
    assert gist(report) == [doubted([1], "a")]
