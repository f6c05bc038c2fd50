"""The launch calls as a witness."""

import pytest
from builders import COPY, FILL, doubted, event, events, gist, lost, microseconds, verdict, write_rounds, write_trace

from tracepipe import analyze

CASES = {
    "a copy that every round lost": (["a ?~copy"] * 2, ("faulty", None, [lost([0, 1], None)])),
    "a fill that no round has": (["a ?~fill"] * 2, ("sound", 10, [])),
    "a fill that a like round has": (["a ~fill", "a ?~fill"], ("faulty", 15, [lost([1], FILL)])),
    "a fill that a round of other sizes has": (["a/8 ~fill", "a/4 ?~fill"], ("doubtful", 15, [doubted([1], FILL)])),
    "a fill that another kind has": (["a@mm ~fill", "a@bmm ?~fill", "a@bmm ?~fill"], ("varied", 10, [])),
    "a graph with no record": (["a []"], ("faulty", None, [lost([0], None)])),
    "fewer graphs": (["[a] [a] [a]", "[a] [a]", "[a] [a]"], ("varied", 20, [])),
    "no graph at all": (["c [a,b]", "c"], ("doubtful", 60, [doubted([1], "a", "no_launch")])),
    "a gap is no copy's": (["a ~copy b", "a -~copy ?b"], ("faulty", 35, [lost([1], COPY)])),
    "a gap named by other work": (["a b c d@mm", "a ?b c e@add"], ("faulty", 100, [lost([1], "b")])),
    "but not by mostly other work": (["a b d e", "a ?b f g"], ("faulty", 120, [lost([1], None)])),
    "nor by another operator": (["a b@mm c d", "a ?b@add c d"], ("faulty", 100, [lost([1], None)])),
    "a gap among reordered launches": (["a b c d", "d c a ?b"], ("faulty", 100, [lost([1], "b")])),
    "gaps name each other": (["?a b", "a ?b"], ("faulty", None, [lost([0, 1], "a")])),
}


@pytest.mark.parametrize(("rounds", "expected"), CASES.values(), ids=CASES)
def test_rule(tmp_path, rounds, expected):
    assert verdict(analyze(write_rounds(tmp_path, *rounds))) == expected


@pytest.mark.parametrize("call", ["hipDrvLaunchKernelEx", "__cudaLaunchKernel", "cuLaunchKernelEx", "hipMemcpyHtoD"])
def test_every_launch_api_needs_a_record(tmp_path, call):
    trace = [*events("a"), event("cuda_runtime", call, 5000, 1, correlation=200)]
    assert gist(analyze(write_trace(tmp_path / "round_0.json", trace))) == [lost([0], None)]


def test_rounds_that_captured_other_graphs_are_other_work(tmp_path):
    for number, nodes in enumerate(["a,a,a", "a,a"]):
        names = ["cudaStreamBeginCapture", *["cudaLaunchKernel"] * len(nodes.split(",")), "cudaStreamEndCapture"]
        capture = [event("cuda_runtime", name, at, 1, correlation=at) for at, name in enumerate(names, 1)]
        write_trace(tmp_path / f"round_{number}.json", capture + events(f"[{nodes}]"))
    assert verdict(analyze(tmp_path)) == ("varied", 25, [])


def without_id(trace, *names):
    for each in trace:
        if each["name"] in names:
            del each["args"]["correlation"]
    return trace


@pytest.mark.parametrize(
    ("round_", "name"), [("a b ?c", "a"), ("a b ?c", "b"), ("~copy b ?c", COPY), ("[a,b] ?c", "b")]
)
def test_one_event_without_an_id_does_not_switch_the_calls_off(tmp_path, round_, name):
    report = analyze(write_trace(tmp_path / "round_0.json", without_id(events(round_), name)))
    (difference,) = report.benchmarks[0].rounds[0].differences
    assert (gist(report), difference.position) == ([lost([0], None)], 2)


def test_calls_that_no_event_can_be_joined_to_are_set_aside(tmp_path):
    report = analyze(write_trace(tmp_path / "round_0.json", without_id(events("a b ?c"), "a", "b")))
    assert verdict(report) == ("unchecked", 30, [])
    assert [(each.kind, each.witnesses) for each in report.finding_list] == [("set_aside", ["launch_calls"])]


def test_an_estimate_comes_only_from_rounds_of_the_same_sizes(tmp_path):
    other_sizes = analyze(write_rounds(tmp_path / "x", "a/8 b:80/8", "a/4 ?b/4")).benchmarks[0]
    both = analyze(write_rounds(tmp_path / "y", "a/8 b:80/8", "a/8 b:80/8", "a/4 b:40/4", "a/4 ?b/4")).benchmarks[0]
    assert (microseconds(other_sizes, "corrected_ns")[-1], microseconds(both, "corrected_ns")[-1]) == (None, 50)
