"""Many calls, labels or processes in one file."""

import json

import pytest
from builders import doubted, event, events, gist, lost, microseconds, printed, steps, write_rounds, write_trace

from tracepipe import TracepipeError, analyze, compare, render

FLUSH = "FillFunctor<int>"
F = f"{FLUSH}:80"
BARRIER = "ncclDevKernel_AllReduce"

LOOPS = {
    "three calls": (f"{F} a b " * 3, [30] * 3),
    "two are too few": (f"{F} a b " * 2, [220]),
    "a fill of 10 us": (f"{FLUSH}:10 a " * 3, [10] * 3),
    "a shorter one": (f"{FLUSH}:9 a " * 3, [57]),
    "a fill of floats": ("FillFunctor<float>:80 a " * 3, [270]),
    "a memset": ("~fill:80 a " * 3, [10] * 3),
    "a flush in several launches": (f"{F} {F} {F} a " * 3, [10] * 3),
    "warm-up without a flush": (f"a b {F} a b {F} a b a b a b {F} a b", [30] * 3),
    "a sleep and a barrier": (f"{F} spin_kernel:500 FillFunctor<float>:1 {BARRIER}:9/8 a " * 3, [10] * 3),
    "a sleep before the flush": (f"spin_kernel:500 {F} a " * 3, [10] * 3),
    "a tiny all-reduce is a barrier": (f"{F} {BARRIER}:9 a " * 3, [10] * 3),
    "a large one is work": (f"{F} {BARRIER}:9/8 a " * 3, [19] * 3),
    "so is a lone one": (f"{F} {BARRIER}:9 " * 3, [9] * 3),
    "and a lone sleep": (f"{F} spin_kernel:50 " * 3, [50] * 3),
    "a call's own smaller fill": (f"{F} {FLUSH}:40 a " * 3, [50] * 3),
    "a fill of no bytes": (f"{F} ?~fill a " * 3, [10] * 3),
    "copies around the loop": ("~copy " + f"{F} a " * 3 + "~copy", [10] * 3),
    "inside a graph": ("[" + ",".join([F, "a", "b"] * 3) + "]", [30] * 3),
    "a lost flush": (f"?{F} a b " + f"{F} a b " * 3, [30] * 4),
    "a memset as short as a workspace's": ("~fill:29 a " * 3, [117]),
    "a memset of 30 us": ("~fill:30 a " * 3, [10] * 3),
    "a fill that zero_ launched": (f"{F}@aten::zero_ a " * 3, [10] * 3),
    "one that another operator launched": (f"{F}@aten::mm a@aten::mm " * 3, [270]),
    "a call's own long memset": (f"{F} ~fill:300 a " * 3, [310] * 3),
    "a collective after the sleep": (f"{F} spin_kernel:500 ncclDevKernel_AllGather:9 a " * 3, [19] * 3),
    "a large all-reduce after it": (f"{F} spin_kernel:500 {BARRIER}:9/8 a " * 3, [19] * 3),
    "a barrier in one block": (f"{F} barrier:9 a " * 3, [10] * 3),
    "a large kernel of that name": (f"{F} barrier_gemm:9/132 a " * 3, [19] * 3),
    "a model with a kernel before its layers": ("c " + f"{F} a b " * 3, [360]),
    "one that its layers have too": ("b " + f"{F} a b " * 3, [350]),
    "a model with a kernel after them": (f"{F} a b " * 3 + "c", [360]),
    "layers with a fill in their midst": (f"a {F} b " * 4, [440]),
    "layers that differ": (f"{F} a {F} b {F} c", [300]),
    "only fills": (f"{F} " * 4, [320]),
}


@pytest.mark.parametrize(("round_", "times"), LOOPS.values(), ids=LOOPS)
def test_a_timing_loop_is_cut_at_its_flushes(tmp_path, round_, times):
    for place, trace in (("file", events(round_)), ("step", steps(round_))):
        report = analyze(write_trace(tmp_path / place / "trace.json", trace))
        assert (microseconds(report.benchmarks[0]), gist(report)) == (times, [])


@pytest.mark.parametrize(
    ("third", "finding"), [("a ?b", lost([2], "b")), ("?a ?b", lost([2], "a")), ("a", doubted([2], "b", "no_launch"))]
)
def test_a_call_that_lost_a_kernel_is_a_round_that_did(tmp_path, third, finding):
    report = analyze(
        write_rounds(tmp_path / "run", f"{F} a b " * 2 + f"{F} {third} {F} a b"), bundle=tmp_path / "t.zip"
    )
    assert (gist(report), report.benchmarks[0].time_ns) == ([finding], 30_000)
    assert gist(analyze(tmp_path / "t.zip")) == [finding]


@pytest.mark.parametrize(
    ("before", "after", "rounds"),
    [
        ("", f"?{F} ?a ?b " * 2, [3, 4]),
        (f"?{F} ?a ?b " * 2, "", [0, 1]),
        ("", f"?{F} ?a b", [3]),
        ("a ?b", "", [0]),
        ("", "?a", [3]),
    ],
    ids=["the tail", "the head", "a flush and a kernel", "warm-up", "a last launch"],
)
def test_cutting_hides_no_lost_launch(tmp_path, before, after, rounds):
    report = analyze(write_rounds(tmp_path, f"{before} " + f"{F} a b " * 3 + after))
    assert [(each.kind, each.severity, each.rounds) for each in report.finding_list] == [("missing", "error", rounds)]
    assert report.benchmarks[0].time_ns == 30_000


def test_what_is_known_to_be_one_call_is_not_cut(tmp_path):
    write_trace(tmp_path / "marked/x.json", [event("user_annotation", "round 0", 900, 9000), *events(f"{F} a " * 3)])
    for name, params in (("function", {}), ("script", {"first_session": "0"})):
        manifest = {"tracepipe_manifest": 1, "name": name, "params": params}
        (write_rounds(tmp_path / name, f"{F} a " * 3) / "manifest.json").write_text(json.dumps(manifest))
    times = {each.name: microseconds(each) for each in analyze(tmp_path).benchmarks}
    assert times == {"function": [270], "marked/x": [270], "script": [10] * 3}


def test_a_loop_that_could_not_be_cut_says_so_and_is_not_compared_with_one_that_was(tmp_path):
    cut, uncut = (
        write_rounds(tmp_path / name, *[first + f"{F} a " * 3] * 4) for name, first in (("cut", ""), ("uncut", "c "))
    )
    assert "if that is an L2 flush" in " ".join(render(analyze(uncut)).split())
    for sides in ((cut, uncut), (uncut, cut)):
        assert [each.verdict for each in compare(*sides).comparisons] == ["inconclusive"]


def test_each_label_has_its_own_flushes(tmp_path):
    marks = [event("user_annotation", "cold", 990, 5500), event("user_annotation", "warm", 6990, 500)]
    report = analyze(write_trace(tmp_path / "x.json", marks + events(f"{F} a " * 3 + "a")), round_marker="cold|warm")
    cuts = [(each.cut.at_flushes, each.cut.set_apart) for each in report.benchmarks]
    assert cuts == [(True, {FLUSH: 80_000}), (False, {})]


def test_a_node_that_one_call_of_a_graph_lost(tmp_path):
    nodes = [F, "a", "b", "c"] * 2 + [F, "a", "?b", "c"] + [F, "a", "b", "c"]
    report = analyze(write_rounds(tmp_path / "run", f"[{','.join(nodes)}]"), bundle=tmp_path / "t.zip")
    assert gist(report) == gist(analyze(tmp_path / "t.zip")) == [lost([2], "b")]


def test_the_report_says_how_it_cut_and_an_option_keeps_a_file_whole(tmp_path):
    write_trace(tmp_path / "trace.json", steps(*[f"{F} spin_kernel:500 a " * 3] * 2))
    report = analyze(tmp_path)
    cut = report.benchmarks[0].cut
    assert (cut.marks, cut.at_flushes, cut.set_apart) == (
        "ProfilerStep#N",
        True,
        {"spin_kernel": 500_000, FLUSH: 80_000},
    )
    assert "cut into calls at the L2 flush; set apart: spin_kernel (500.0 us)" in " ".join(render(report).split())
    assert report.finding_list == []
    (whole,) = analyze(tmp_path, whole_files=True).benchmarks
    assert (microseconds(whole), whole.cut, whole.repeats) == ([3540], None, 6)
    with pytest.raises(TracepipeError, match="cannot go with it"):
        analyze(tmp_path, whole_files=True, round_marker="x")


@pytest.mark.parametrize("with_flush", [False, True])
@pytest.mark.parametrize("kind", ["running", "numbered", "expected"])
def test_a_log_of_a_timing_loop_raises_no_alarm(tmp_path, kind, with_flush):
    run, call = write_rounds(tmp_path / "run", *[f"{F} a b " * 3] * 2), [FLUSH] * with_flush + ["a", "b"]
    if kind == "running":
        (run / "run.log").write_text(printed(" ".join(call * 7)))
    elif kind == "numbered":
        lines = [json.dumps({"name": name, "round": number}) for number in (0, 1) for name in call * 3]
        (run / "launches.jsonl").write_text("\n".join(lines))
    else:
        (tmp_path / "list.txt").write_text("\n".join(call * (3 if with_flush else 1)))
    report = analyze(run, expect=tmp_path / "list.txt" if kind == "expected" else None)
    assert (gist(report), report.benchmarks[0].witnesses[0], report.benchmarks[0].time_ns) == ([], "log", 30_000)


def ranges(*marks):
    """Each is a name, or None, for one launch of a round."""
    return [event("user_annotation", name, 990 + 1000 * at, 500) for at, name in enumerate(marks) if name]


@pytest.mark.parametrize("mark", ["inductor_do_bench_using_profiling", "_CALLABLE"])
def test_inductors_marks_are_rounds(tmp_path, mark):
    step = event("user_annotation", "ProfilerStep#1", 900, 9000)
    report = analyze(
        write_trace(tmp_path / "trace.json", [step, *ranges(None, mark, None, mark), *events(f"{F} a " * 2)])
    )
    (benchmark,) = report.benchmarks
    assert (microseconds(benchmark), benchmark.cut.set_apart, report.finding_list) == ([10, 10], {FLUSH: 80_000}, [])
    assert "the rounds are Inductor's calls" in " ".join(render(report).split())


def test_tilelangs_mark_shows_a_flush_of_any_kind(tmp_path):
    trace = ranges(*["tilelang::cache_flush", None] * 3) + events("clear:5 a " * 3)
    assert microseconds(analyze(write_trace(tmp_path / "trace.json", trace)).benchmarks[0]) == [10] * 3


@pytest.mark.parametrize(
    ("first", "later", "label"),
    [
        ("execute_context_2(512)_generation_0(0)", "execute_context_0(0)_generation_2(2)", "prefill"),
        ("execute_context_1(10)_generation_10(10)", "execute_context_0(0)_generation_11(11)", "prefill and decode"),
        ("step[EXTEND bs=2 toks=512]", "step[DECODE bs=2]", "extend"),
    ],
)
def test_a_servers_steps_are_rounds_and_its_phases_kinds(tmp_path, first, later, label):
    report = analyze(write_trace(tmp_path / "trace.json", ranges(first, later, later) + events("a:90 a a")))
    (benchmark,) = report.benchmarks
    assert [(each.label, each.rounds, each.time_ns) for each in benchmark.kinds] == [
        ("decode", [1, 2], 10_000),
        (label, [0], 90_000),
    ]


def test_a_step_without_requests_is_no_round(tmp_path):
    busy, idle = "execute_context_0(0)_generation_2(2)", "execute_context_0(0)_generation_0(0)"
    marks = [*ranges(busy, busy), event("user_annotation", idle, 1600, 100)]
    report = analyze(write_trace(tmp_path / "trace.json", marks + events("a a")))
    assert (microseconds(report.benchmarks[0]), gist(report)) == ([10, 10], [])


def test_compare_never_holds_one_phase_against_another(tmp_path):
    decode, extend = ["step[DECODE bs=1]"] * 4, ["step[EXTEND bs=1 toks=9]"] * 4

    def run(name, marks, kernels):
        return write_trace(tmp_path / name / "x.json", ranges(*marks) + events(kernels))

    base, new = (run(name, decode + extend, f"{a}:10 " * 4 + f"{b}:90 " * 4) for name, a, b in ("xab", "ybc"))
    assert [each.verdict for each in compare(base, new).comparisons[0].kinds] == ["same", "same"]
    (pair,) = compare(run("d", decode, "a:10 " * 4), run("e", extend, "a:90 " * 4)).comparisons
    assert pair.verdict == "inconclusive"


LABELS = {
    "a counter before a size": ("it", [f"it {n} bs=32" for n in range(4)], {"x": [0, 1, 2, 3]}),
    "bare numbers that count": ("mm", [f"mm {n}" for n in range(4)], {"x": [0, 1, 2, 3]}),
    "sizes from 1": ("bs", ["bs_1", "bs_2", "bs_4", None], {"x/bs_1": [0], "x/bs_2": [0], "x/bs_4": [0]}),
    "versions": ("v", ["f_v2", "f_v3", None, None], {"x/f_v2": [0], "x/f_v3": [0]}),
    "two names": ("gemm|add", ["gemm", "add"] * 2, {"x/add": [0, 1], "x/gemm": [0, 1]}),
    "one name": ("gemm", ["gemm"] * 4, {"x": [0, 1, 2, 3]}),
    "stated numbers": (r"\w+ (\d+)", ["fwd 5", "bwd 5", "fwd 9", "bwd 9"], {"x/bwd": [5, 9], "x/fwd": [5, 9]}),
    "numbers that run on": ("it", ["it 3", "it 4", "it 6", "it 7"], {"x": [3, 4, 6, 7]}),
    "evenly spaced ones": ("it", ["it 10", "it 20", "it 30", "it 40"], {"x": [10, 20, 30, 40]}),
    "sizes": ("mm", ["mm_64", "mm_128", None, None], {"x/mm_64": [0], "x/mm_128": [0]}),
    "numbers that recur": ("v", ["v1", "v2"] * 2, {"x/v1": [0, 1], "x/v2": [0, 1]}),
}


@pytest.mark.parametrize(("marker", "marks", "expected"), LABELS.values(), ids=LABELS)
def test_ranges_of_different_names_are_different_benchmarks(tmp_path, marker, marks, expected):
    report = analyze(write_trace(tmp_path / "x.json", ranges(*marks) + events("a a a a")), round_marker=marker)
    assert {each.name: [round_.number for round_ in each.rounds] for each in report.benchmarks} == expected


def test_labels_share_a_log_and_a_bundle(tmp_path):
    write_trace(tmp_path / "run/x.json", ranges(*["gemm", "add"] * 3) + events("a b a ?b a b"))
    (tmp_path / "run/run.log").write_text(printed("a b " * 4))
    report = analyze(tmp_path / "run", round_marker="gemm|add", bundle=tmp_path / "t.zip")
    assert [(each.name, each.status, each.time_ns) for each in report.benchmarks] == [
        ("x/add", "faulty", 20_000),
        ("x/gemm", "sound", 10_000),
    ]
    assert gist(analyze(tmp_path / "t.zip")) == gist(report) == [lost([1], "b")]


MERGES = {
    "offset ids": (lambda rank, pid: 1000 * rank + pid, 100_000, False),
    "the same ids": (lambda rank, pid: 1000 * rank + pid, 0, False),
    "the same ids in order of time": (lambda rank, pid: 1000 * rank + pid, 0, True),
    "the same ids and device": (lambda rank, pid: pid and pid + rank, 0, False),
    "one pid for each rank": (lambda rank, pid: rank, 0, False),
    "one device pid": (lambda rank, pid: pid and pid + rank, 100_000, True),
    "labelled pids": (lambda rank, pid: f"[TP{rank}] {pid}", 0, True),
}


@pytest.mark.parametrize(("pid_of", "id_offset", "is_sorted"), MERGES.values(), ids=MERGES)
def test_processes_merged_in_one_file_are_ranks(tmp_path, pid_of, id_offset, is_sorted):
    merged = []
    for rank, last in enumerate(["b:20", "b:25", "?b"]):
        for each in steps("a@mm b:20@add", f"a@mm {last}@add"):
            ids = {key: value + rank * id_offset for key, value in each["args"].items() if key != "grid"}
            merged.append(
                each | {"pid": pid_of(rank, 0 if each["cat"] == "kernel" else 77), "args": each["args"] | ids}
            )
    merged.sort(key=lambda each: each["ts"] * is_sorted)
    report = analyze(write_trace(tmp_path / "merged.json", merged))
    assert [(each.rank, microseconds(each)) for each in report.benchmarks] == [
        (0, [30, 30]),
        (1, [30, 35]),
        (2, [30, 10]),
    ]
    assert [(each.rank, each.kernel) for each in report.finding_list] == [(2, "b")]
    assert [each.device_events for each in report.traces] == [11]


def test_processes_that_nothing_tells_apart_get_a_message(tmp_path):
    merged = [each | {"pid": 0 if each["cat"] == "kernel" else pid} for pid in (77, 78) for each in events("a b")]
    report = analyze(write_trace(tmp_path / "merged.json", sorted(merged, key=lambda each: each["ts"])))
    assert {each.time_ns for each in report.benchmarks} == {None}
    assert "analyse each process's own file" in report.finding_list[0].message
