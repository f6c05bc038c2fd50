"""Which number is the time: overlap, kinds of work, repeats and operators."""

import json
from pathlib import Path

import polars as pl
import pytest
from builders import event, events, steps, tracepipe_command, write_rounds, write_trace

import tracepipe
from tracepipe import TracepipeError, analyze, compare, load_report, render


def overlapping(folder, b_starts=1110, b_takes=40, rounds=5):
    """`a` runs from 1,100 to 1,140 us, `b` beside it on another stream, and `c` for 30 us from 2,100."""
    for number in range(rounds):
        beside = [
            event("cuda_runtime", "cudaLaunchKernel", 1010, 4, correlation=101),
            event("kernel", "b", b_starts, b_takes + number / 1000, tid=8, correlation=101),
        ]
        write_trace(folder / f"round_{number}.json", events("a:40 c") + beside)
    return folder


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("options", "time_us"), [({}, 80), ({"metric": "sum"}, 110), ({"metric": "span"}, 1030)])
def test_the_metric_chooses_the_time(tmp_path, options, time_us):
    report = analyze(overlapping(tmp_path, rounds=1), **options)
    (benchmark,) = report.benchmarks
    assert (benchmark.time_ns, benchmark.mean_ns, benchmark.rounds[0].device_ns) == (time_us * 1000,) * 2 + (110_000,)
    assert report.options.metric == benchmark.metric == options.get("metric", "busy")
    assert sum(benchmark.kernel_times.values()) + benchmark.beyond_kernels[1] == benchmark.time_ns


def test_the_command_takes_a_metric(tmp_path):
    result = tracepipe_command("analyze", overlapping(tmp_path), "--metric", "sum", "--format", "markdown")
    assert ("Time (sum)" in result.stdout, "110.0 us" in result.stdout, "--metric sum" in result.stdout) == (True,) * 3
    with pytest.raises(TracepipeError, match="must be busy, sum or span"):
        analyze(tmp_path, metric="mean")


@pytest.mark.parametrize("format_", ["text", "markdown", "html", "junit"])
def test_every_report_says_why_the_metrics_differ(tmp_path, format_):
    text = words(render(analyze(overlapping(tmp_path)), format_))
    assert "kernels overlap and the device is mostly idle (busy 80.0 us, sum 110.0 us, span 1.03 ms)" in text


@pytest.mark.parametrize(
    ("rounds", "remark", "is_said"),
    [
        (["a:500 a:499"], "mostly idle", False),
        (["a:499 a:1"], "mostly idle", True),
        (["a:1000 a:1000"], "overlap", False),
        (["a:1200 a:1000"], "overlap", True),
        (["a:100", "a:120"], "rounds take", False),
        (["a:100", "a:121"], "rounds take 100.0 us to 121.0 us, and 110.5 us on average", True),
    ],
)
def test_when_a_remark_is_made(tmp_path, rounds, remark, is_said):
    assert (remark in words(render(analyze(write_rounds(tmp_path, *rounds))))) == is_said


def test_the_kernel_table_accounts_for_the_time(tmp_path):
    text = words(render(analyze(overlapping(tmp_path, rounds=1))))
    assert text.endswith("a 1 40.0 us 36% b 1 40.0 us 36% c 1 30.0 us 27% (overlap, counted once) -30.0 us")


@pytest.mark.parametrize(("metric", "estimate_us"), [("sum", 2530), ("busy", 2024), ("span", 2024)])
def test_an_estimate_follows_the_metric(tmp_path, metric, estimate_us):
    """The first round overlaps by a fifth, and so is taken to with its lost last kernel."""
    (benchmark,) = analyze(write_rounds(tmp_path, "a:1500 b:1000 ?c"), metric=metric).benchmarks
    assert benchmark.estimate_ns is None
    write_rounds(tmp_path, "a:1500 b:1000 ?c", "a:1500 b:1000 ?c", "?a b:1000 c")
    assert analyze(tmp_path, metric=metric).benchmarks[0].estimate_ns == estimate_us * 1000


@pytest.mark.parametrize(("metric", "verdict", "delta_us"), [("busy", "faster", -30), ("sum", "same", 0)])
def test_compare_uses_one_metric_and_its_explanation_adds_up(tmp_path, metric, verdict, delta_us):
    base = analyze(overlapping(tmp_path / "base", b_starts=1200), metric="span")
    (pair,) = compare(base, overlapping(tmp_path / "new"), metric=metric).comparisons
    assert (pair.verdict, pair.metric) == (verdict, metric)
    assert sum(each.delta_ns for each in pair.kernels) == pair.new.time_ns - pair.base.time_ns == delta_us * 1000


def as_version_1(report, path):
    fields = json.loads(render(report, "json")) | {"schema_version": 1}
    del fields["options"]["metric"]
    for benchmark in fields["benchmarks"]:
        for key in ("metric", "mean_ns", "kinds", "repeats", "repeat_ns", "cut", "doubt", "operators"):
            del benchmark[key]
    path.write_text(json.dumps(fields))
    return path


def test_a_report_of_version_1_keeps_its_sums_and_is_compared_by_busy_time(tmp_path):
    saved = as_version_1(analyze(overlapping(tmp_path / "run"), metric="sum"), tmp_path / "report.json")
    assert (load_report(saved).options.metric, load_report(saved).benchmarks[0].time_ns) == ("sum", 110_002)
    (pair,) = compare(saved, tmp_path / "run").comparisons
    assert (pair.verdict, pair.base.time_ns, pair.new.time_ns) == ("same", 80_002, 80_002)


def test_the_stored_report_of_version_1_gains_kinds_and_a_mean():
    for each in load_report(Path(__file__).parent / "stored/report-v1.json").benchmarks:
        assert [kind.time_ns for kind in each.kinds] == [each.time_ns] * (each.mean_ns is not None)


def test_ignoring_overlapped_kernels_of_a_saved_report_falls_back_to_the_sum(tmp_path):
    saved = analyze(overlapping(tmp_path))
    (pair,) = compare(saved, tmp_path, ignore="^b$").comparisons
    assert (pair.metric, pair.base.time_ns, pair.new.time_ns, pair.patterns[0].kind) == (
        "sum",
        70_000,
        70_000,
        "metric",
    )


def training(folder, micro=10, optimizer=90, period=4, count=16):
    rounds = [f"a:{micro + n / 1000}@mm" + f" b:{optimizer}@step" * (n % period == period - 1) for n in range(count)]
    return write_trace(folder / "trace.json", steps(*rounds)).parent


def test_each_kind_of_work_has_its_rounds_and_time(tmp_path):
    report = analyze(training(tmp_path, count=8))
    (benchmark,) = report.benchmarks
    assert [(each.rounds, each.time_ns, each.title) for each in benchmark.kinds] == [
        ([0, 1, 2, 4, 5, 6], 10_003, "1 launch"),
        ([3, 7], 100_005, "2 launches, with step"),
    ]
    assert (benchmark.time_ns, benchmark.mean_ns) == (10_005, 32_504)
    for format_ in ("text", "markdown", "junit"):
        assert ("2 launches, with step" in render(report, format_), "32.5 us" in render(report, format_)) == (
            True,
            True,
        )


@pytest.mark.parametrize(
    ("new", "verdict", "kinds"),
    [
        ({"period": 2, "count": 12}, "same", ["same", "same"]),
        ({"optimizer": 120}, "slower", ["same", "slower"]),
        ({"micro": 5, "optimizer": 120}, "slower", ["faster", "slower"]),
        ({"period": 1}, "same", ["same"]),
    ],
    ids=["another mix", "the rare kind is slower", "and outranks a gain", "one kind is gone"],
)
def test_compare_holds_like_kinds_against_each_other(tmp_path, new, verdict, kinds):
    base = analyze(training(tmp_path / "base"), metric="sum")
    for side in (base, as_version_1(base, tmp_path / "report.json")):
        (pair,) = compare(side, training(tmp_path / "new", **new)).comparisons
        assert (pair.verdict, [each.verdict for each in pair.kinds]) == (verdict, kinds)
        assert sum(each.delta_ns for each in pair.kernels) == pair.new.time_ns - pair.base.time_ns
        assert [each.kind for each in pair.patterns] == ["kinds"] * (len(kinds) == 1)


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [
        (["a@x"] * 12, ["a@x"] * 4 + ["a@x c:500@y"] * 8, "slower"),
        (["a@x"] * 12, ["a@x"] * 10 + ["a@x c:500@y"] * 2, "inconclusive"),
        (["a@x"] * 8 + ["c:100@y"], ["a@x"] * 8 + ["c:103@y"], "inconclusive"),
        (["a@x"] * 8 + ["c:100@y"], ["a@x"] * 8 + ["c:101@y"], "same"),
    ],
    ids=["most steps gained work", "a few did", "a rare kind is slower", "or within the threshold"],
)
def test_a_kind_that_cannot_be_judged_hides_no_slowdown(tmp_path, base, new, verdict):
    (pair,) = compare(write_rounds(tmp_path / "base", *base), write_rounds(tmp_path / "new", *new)).comparisons
    assert pair.verdict == verdict


def test_compare_says_when_the_number_of_repeats_changed(tmp_path):
    (pair,) = compare(*(write_rounds(tmp_path / str(n), *["a b " * n] * 4) for n in (3, 4))).comparisons
    assert [each.message for each in pair.patterns] == [
        "BASE repeats its launches 3 times, at 30.0 us each, and NEW 4 times, at 30.0 us each."
    ]


@pytest.mark.parametrize(
    ("rounds", "repeats", "repeat_ns"),
    [
        (["a b a b a b"] * 2, 3, 30_000),
        (["[a,b] [a,b]"] * 2, 2, 30_000),
        (["a ?~fill b a ?~fill b"] * 2, 2, 30_000),
        (["[a,a,a]"] * 2, None, None),
        (["[a] [b]"] * 2, None, None),
        (["a/1 a/2"] * 2, None, None),
        (["a b a b a"] * 2, None, None),
        (["a@mm a@mm", "a@mm a@mm a@mm"], None, None),
    ],
)
def test_exact_repeats_are_shown_as_such(tmp_path, rounds, repeats, repeat_ns):
    (benchmark,) = analyze(write_rounds(tmp_path, *rounds)).benchmarks
    assert (benchmark.repeats, benchmark.repeat_ns) == (repeats, repeat_ns)


@pytest.mark.parametrize(
    ("round_", "kernel", "estimate_ns"),
    [
        ("a b:20 a ?b a b:30", "b", 105_000),
        ("a b a ?b", None, None),
        ("a ?b a", None, None),
        ("a b@mm a ?b@add a b@mm", None, None),
    ],
)
def test_the_other_repeats_name_and_estimate_a_lost_kernel(tmp_path, round_, kernel, estimate_ns):
    report = analyze(write_rounds(tmp_path, round_))
    assert (report.finding_list[0].kernel, report.benchmarks[0].estimate_ns) == (kernel, estimate_ns)


def test_time_by_operator(tmp_path):
    report = analyze(write_rounds(tmp_path / "x", *["a@aten::mm a@aten::bmm a@aten::bmm b@aten::mm c"] * 2))
    assert {each.name: each.operators for each in report.benchmarks[0].kernels} == {
        "a": ["aten::bmm", "aten::mm"],
        "b": ["aten::mm"],
        "c": [],
    }
    assert report.operators.select("name", "total_ns").rows() == [
        ("(no operator)", 60_000),
        ("aten::mm", 60_000),
        ("aten::bmm", 40_000),
    ]
    text = words(tracepipe_command("analyze", tmp_path, "--group-by", "operator").stdout)
    assert "Operators of x" in text
    assert "aten::mm 2 30.0 us 38%" in text
    assert "aten::bmm; aten::mm" in render(report, "kernels-csv")


def test_the_events_for_a_notebook(tmp_path):
    trace = events("!d", start=10, first_id=1) + steps("a/8@mm b@add", "a/8@mm ?b@add", "c@eval e@eval")
    write_trace(tmp_path / "x/trace.json", trace + events("~copy", start=90_000, first_id=90_000))
    write_rounds(tmp_path / "y/rank1", "a")
    frame = tracepipe.events(tmp_path, ignore="^e$")
    columns = "benchmark", "rank", "round", "kind", "name", "operator", "stream", "duration_ns", "state"
    assert frame.select(columns).rows() == [
        ("x/trace", None, None, None, "Memcpy DtoD (Device -> Device)", None, 7, 5000, "outside"),
        ("x/trace", None, 0, 0, "d", None, 7, 40_000, "spillover"),
        ("x/trace", None, 0, 0, "a", "mm", 7, 10_000, "counted"),
        ("x/trace", None, 0, 0, "b", "add", 7, 20_000, "counted"),
        ("x/trace", None, 1, None, "a", "mm", 7, 10_000, "counted"),
        ("x/trace", None, 1, None, "b", "add", None, 20_000, "missing"),
        ("x/trace", None, 2, 1, "c", "eval", 7, 30_000, "counted"),
        ("x/trace", None, 2, 1, "e", "eval", 7, 50_000, "ignored"),
        ("y", 1, 0, 0, "a", None, 7, 10_000, "counted"),
    ]
    assert frame.select("grid", "start_ns", "category").row(2) == ([8, 1, 1], 1_100_000, "kernel")


def test_the_events_of_many_workers_add_up_to_the_report(many):
    counted = tracepipe.events(many, jobs=2).filter(pl.col("state") == "counted")
    assert counted["duration_ns"].sum() == analyze(many).rounds["device_ns"].sum()


def test_a_benchmark_with_no_events_has_an_empty_frame(tmp_path):
    assert tracepipe.events(write_rounds(tmp_path, "")).schema["grid"] == pl.List(pl.Int64)


def test_kinds_with_the_same_title_are_told_apart_by_a_round(tmp_path):
    text = render(analyze(write_rounds(tmp_path / "steps", "a@add", "a@add", "b@mm c@mm", "b@mm d@sin")))
    assert "as in round 2" in text and "as in round 3" in text
