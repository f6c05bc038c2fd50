"""One call launches a whole graph, so a lost node shows only by the clock, by graph ids, or against other replays."""

import pytest
from builders import doubted, event, events, gist, lost, microseconds, verdict, write_rounds, write_trace

from tracepipe import analyze

SOUND, PROVEN, IN_DOUBT = "varied", "faulty", "doubtful"

# A lost node of 3 us and the microsecond on each side of it make a hole of 5 us.
CASES = {
    "a hole of 5 us": (["[a,b:3,c]", "[a,?b:3,c]"], PROVEN),
    "a shorter one": (["[a,b:2.9,c]", "[a,?b:2.9,c]"], IN_DOUBT),
    "a hole of half the node's time": (["[a,b:40,c]", "[a,?b:18,c]"], PROVEN),
    "a hole too short for it": (["[a,b:40,c]", "[a,?b:17.9,c]"], SOUND),
    "a hole too short for all absent nodes": (["[a,b,d:20,e:20,c]", "[a,?b:20,c]"], IN_DOUBT),
    "a hole elsewhere": (["[a,b,c,d,e]", "[a,c,d,?x:20,e]"], IN_DOUBT),
    "a hole that the other replay has too": (["[a,?x:8,b:2,c]", "[a,?x:8,c]"], IN_DOUBT),
    "unless that is a loss of its own": (["[a,?x:18,b:2,c]", "[a,?x:18,c]"], PROVEN),
    "no time passed": (["[a,b,c]", "[a,c]"], SOUND),
    "a repeated node counts as its shortest": (["[a,b:90,b:2,c]", "[a,b:90,?b:2,c]"], IN_DOUBT),
    "a wait of 100 us": (["[a,b:94] |", "[a,?b:94] |"], PROVEN),
    "a shorter wait": (["[a,b:93] |", "[a,?b:93] |"], IN_DOUBT),
    "a wait of half the node's time": (["[a,b:400] |", "[a,?b:194] |"], PROVEN),
    "a wait of less": (["[a,b:400] |", "[a,?b:193] |"], IN_DOUBT),
    "a wait of twice the other's": (["[a:900,b:100] |101", "[a:900,?b:100] |101"], PROVEN),
    "a wait of less than twice": (["[a:900,b:100] |102", "[a:900,?b:100] |102"], IN_DOUBT),
    "no synchronise shows the end": (["[a,b:400]", "[a]"], IN_DOUBT),
    "the synchronise came too soon for it": (["[a,b:400] |", "[a] |"], SOUND),
    "or for a first node": (["[b:400,a] |", "[a] |"], SOUND),
    "which may have run before the others": (["[b:200,a] |", "[?b:200,a] |"], IN_DOUBT),
    "or for all of them together": (["[a,b:150,c:150,d:150] |", "[a] |"], SOUND),
    "the next launch left no room": (["[a:900,b:400] c", "[a:900] c"], SOUND),
    "the launch before left none": (["c:900 [b:400,a]", "c:900 [a]"], SOUND),
    "the same id": (["7[a,b]", "7[a,?b]"], PROVEN),
    "the same id at another place": (["7[a,b] 8[c]", "8[c] 7[a,?b]"], PROVEN),
    "the same id, and no time passed": (["7[a,b,c]", "7[a,c]"], IN_DOUBT),
    "the same id, and fewer turns of a loop": (["7[a,b,c,b,c,b,c]", "7[a,b,c]"], IN_DOUBT),
    "the same id, and a part of a turn": (["7[a,b,c,b,c]", "7[a,b,c,b]"], PROVEN),
    "the same id, and updated grids": (["7[a/1,b,c] |", "7[a/2,b,c] |"], SOUND),
    "the same id, and the other side of a branch": (["7[a,b,d] |", "7[a,c,d] |"], SOUND),
    "other ids": (["7[a,b]", "8[a]"], SOUND),
    "other ids, and a hole": (["7[a,b,c]", "8[a,?b,c]"], IN_DOUBT),
    "another node in its place": (["[a,b,c]", "[a,d,c]"], SOUND),
    "each lost a neighbour": (["[a,?b,c,d]", "[a,b,?c,d]"], PROVEN),
    "each lost an end": (["[?a,b,c]", "[a,b,?c]"], IN_DOUBT),
    "another size": (["[a/8,?b/8,c/8,~copy]", "[a/4,b/4,c/4,~copy]"], SOUND),
    "a like graph at another place": (["[a,b,c] [a,c]"] * 2, "sound"),
    "which has a hole in every round": (["[a,b,c] [a,?b,c]"] * 2, IN_DOUBT),
    "or a wait": (["[a,t] | [a,?t] |"] * 2, IN_DOUBT),
    "a hole, and no round has that node there": (["[a,b,c] [d]", "[a,b,c] [a,?b,c]"], PROVEN),
    "a lone round, with a hole": (["[a,b,c] [d] [a,?b,c]"], PROVEN),
    "a lone round of several graphs": (["[a,b] [a,b] [a,b] [d] [a]"], "sound"),
    "a lone round of one graph": (["[a,b] [a,b] [a,?b]"], IN_DOUBT),
    "a lone round of two graphs": (["[a,b] [a]"], "unchecked"),
}


@pytest.mark.parametrize(("rounds", "status"), CASES.values(), ids=CASES)
def test_rule(tmp_path, rounds, status):
    assert verdict(analyze(write_rounds(tmp_path, *rounds)))[0] == status


def test_a_lost_branch_leaves_no_hole(tmp_path):
    """The absent node ran beside another, so the clock can neither prove its loss nor rule it out."""
    branch = event("kernel", "b", 1115, 30, tid=8, correlation=100, grid=[1, 1, 1])
    write_trace(tmp_path / "round_0.json", [*events("[a,x:50,c]"), branch])
    write_trace(tmp_path / "round_1.json", events("[a,x:50,c]"))
    assert gist(analyze(tmp_path)) == [doubted([1], "b")]


def test_each_round_answers_to_its_own_clock(tmp_path):
    report = analyze(write_rounds(tmp_path, "[a,b,c]", "[a,c]", "[a,?b,c]"))
    assert verdict(report) == ("faulty", 50, [lost([2], "b")])


def test_a_hole_places_a_repeated_node(tmp_path):
    (benchmark,) = analyze(write_rounds(tmp_path, "d [a,b:20,b:50,b:90,c]", "d [a,b:20,?b:50,b:90,c]")).benchmarks
    assert ([each.position for each in benchmark.rounds[1].differences], microseconds(benchmark, "corrected_ns")) == (
        [3],
        [240, 240],
    )


@pytest.mark.parametrize(
    ("rounds", "is_doubtful"),
    [
        (["a |100"] * 3, False),
        (["a |101"] * 3, True),
        (["a:800 |200"] * 3, False),
        (["a:800 |201"] * 3, True),
        (["[a,?x:49,b,?x:49,c]"] * 3, True),
        (["[a,?x:48,b,?x:48,c]"] * 3, False),
        (["[" + "a:1,?x:2," * 60 + "a:1]"] * 3, False),
        (["[" + "a:1,?x:17.9,~copy,?x:17.9," * 4 + "a:1]"] * 3, False),
        (["[" + "a:1,?x:18,~copy,?x:18," * 4 + "a:1]"] * 3, True),
        (["a |", "a |", "a |900"], False),
        (["a |", "a |900", "a |900"], True),
        (["a |60 a |60"] * 3, False),
    ],
)
def test_unexplained_time(tmp_path, rounds, is_doubtful):
    report = analyze(write_rounds(tmp_path, *rounds))
    assert [each.kind for each in report.finding_list] == ["unexplained_time"] * is_doubtful
    assert report.benchmarks[0].status == ("doubtful" if is_doubtful else "sound")


def shifted(trace, category, by):
    return [each | {"ts": each["ts"] + by} if each["cat"] == category else each for each in trace]


def test_a_wait_counts_only_as_far_as_both_lengths_and_instants_show_it(tmp_path):
    device_clock_is_behind = shifted(events("a:900 |", start=9000), "kernel", -5000)
    work_started_late = shifted(events("a |505"), "kernel", 500)
    before_the_launch = [event("cuda_runtime", "cudaDeviceSynchronize", 1, 900, correlation=1), *events("a")]
    for trace in (device_clock_is_behind, work_started_late, before_the_launch):
        assert gist(analyze(write_trace(tmp_path / "trace.json", trace))) == []


def test_a_hole_that_another_stream_fills_is_explained(tmp_path):
    other = event("kernel", "x", 1111, 300, tid=8, correlation=200)
    assert gist(analyze(write_trace(tmp_path / "trace.json", [*events("[a,?x:300,c]"), other]))) == []


def stalled(extra_us, device=0):
    """The host's span is 1,125 us, and the device's 1,020 us before the stall."""
    trace = [each | {"pid": device} if each["cat"] == "kernel" else each for each in events("a b |")]
    next(each for each in trace if each["name"] == "b")["dur"] += extra_us
    return trace


@pytest.mark.parametrize(
    ("trace", "metadata", "is_impossible"),
    [
        (stalled(216), {}, False),
        (stalled(217), {}, True),
        (stalled(9000, device=1), {}, False),
        (stalled(9000, device=1), {"distributedInfo": {"rank": 1}}, True),
        ([each | {"dur": 500} if each["ts"] == 2000 else each for each in stalled(9000)], {}, False),
    ],
    ids=["within drift", "beyond it", "another device", "a rank's device", "a launch still on its way"],
)
def test_the_devices_span_cannot_outlast_the_hosts(tmp_path, trace, metadata, is_impossible):
    report = analyze(write_trace(tmp_path / "trace.json", trace, **metadata))
    assert gist(report) == [("timestamps", "error", [0], "b")] * is_impossible


@pytest.mark.parametrize(("duration", "findings"), [(3000, []), (3100, [("timestamps", "error", [0], "a")])])
def test_a_kernel_may_overlap_two_later_ones_but_not_three(tmp_path, duration, findings):
    assert gist(analyze(write_rounds(tmp_path, f"a:{duration} b c d"))) == findings


def test_a_stalled_round_gives_no_estimate(tmp_path):
    (benchmark,) = analyze(write_rounds(tmp_path, "a:9000 b c d", "a b c d", "?a b c d")).benchmarks
    assert microseconds(benchmark, "corrected_ns") == [None, 100, 100]
