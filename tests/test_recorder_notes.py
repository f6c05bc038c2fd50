"""What analysis makes of the recorder's notes: the lead-in, the elapsed time and other threads."""

import json

import pytest
from builders import events, gist, lost, microseconds, verdict, write_rounds, write_trace

from tracepipe import analyze, render

OLD = {"cupti_version": 26}


@pytest.mark.parametrize(
    ("note", "status"),
    [
        ({"launches": 64, "is_enough": True}, "sound"),
        ({"launches": 64, "is_enough": False}, "doubtful"),
        (7, "doubtful"),
    ],
)
def test_a_lead_in_that_was_enough_settles_a_graphs_head(tmp_path, note, status):
    assert verdict(analyze(write_rounds(tmp_path, "[a,b]", "[a,b]", tracepipe_lead_in=note, **OLD)))[0] == status


@pytest.mark.parametrize("is_enough", [False, True])
def test_a_session_with_a_lead_in_vouches_for_none_without(tmp_path, is_enough):
    write_rounds(tmp_path / "before", "[a,b]", **OLD)
    write_rounds(
        tmp_path / "later", "a", first_session=5, tracepipe_lead_in={"launches": 9, "is_enough": is_enough}, **OLD
    )
    assert [each.status for each in analyze(tmp_path).benchmarks] == ["doubtful", "sound"]


@pytest.mark.parametrize(("elapsed_us", "is_idle"), [(14_700, True), (2701, True), (2700, False)])
def test_the_elapsed_time_shows_an_idle_device(tmp_path, elapsed_us, is_idle):
    manifest = {"tracepipe_manifest": 1, "name": "x", "elapsed_ns": elapsed_us * 1000}
    (write_rounds(tmp_path, "a:1300", "a:1300") / "manifest.json").write_text(json.dumps(manifest))
    report = analyze(tmp_path)
    for format_ in ("text", "markdown", "html", "junit"):
        text = " ".join(render(report, format_).split())
        assert ("mostly idle" in text, "ms without the profiler" in text) == (is_idle, True)


def with_other_thread(folder, own, *others, workers=1):
    """Each of `others` is what another thread launched in one round. Several `workers` take turns."""
    for number, other in enumerate(others):
        theirs = [each | {"tid": 55 + number % workers} for each in events(other, start=20_000, first_id=900)]
        write_trace(folder / f"round_{number}.json", events(own) + theirs, tracepipe_other_threads=[55, 56, 57])
    return folder


@pytest.mark.parametrize(
    ("others", "time", "rounds", "doubt"),
    [
        (["~copy:400", "", "~copy:400 ~copy:400"], 10, [0, 2], (10_000, 410_000)),
        (["b"] * 3, 30, [0, 1, 2], (10_000, 30_000)),
        (["b:20", "c:20", "b:20/4"], 30, [0, 1, 2], (10_000, 30_000)),
        (["b ~copy:400", "b", "b ~copy:400"], 30, [0, 1, 2], (10_000, 430_000)),
    ],
    ids=[
        "an unrelated upload is left out",
        "a pool's steady work is counted",
        "though its kernel changes",
        "both at once",
    ],
)
def test_another_threads_work_is_in_doubt(tmp_path, others, time, rounds, doubt):
    report = analyze(with_other_thread(tmp_path / "run", "a", *others), bundle=tmp_path / "t.zip")
    (benchmark,) = report.benchmarks
    assert (benchmark.status, microseconds(benchmark)) == ("doubtful", [time] * 3)
    assert gist(report) == gist(analyze(tmp_path / "t.zip")) == [("other_thread", "warning", rounds, None)]
    assert (benchmark.doubt.least_ns, benchmark.doubt.most_ns) == doubt


@pytest.mark.parametrize(("own", "other", "time"), [("", "b", 20), ("a", "b@backward", 30), ("a", "", 10)])
def test_work_that_is_plainly_the_benchmarks(tmp_path, own, other, time):
    assert verdict(analyze(with_other_thread(tmp_path, own, other, other))) == ("sound", time, [])


def test_a_pools_work_is_counted_whichever_worker_does_it_and_its_loss_is_found(tmp_path):
    report = analyze(with_other_thread(tmp_path, "a", "b", "?b", "b", workers=3))
    assert verdict(report) == ("faulty", 30, [lost([1], "b"), ("other_thread", "warning", [0, 2], None)])


@pytest.mark.parametrize(("others", "times"), [(["b ~copy", "b"], [20, 20]), (["b", "b b"], [20, 40])])
def test_a_benchmark_that_launches_nothing_itself_keeps_its_pools_work(tmp_path, others, times):
    assert microseconds(analyze(with_other_thread(tmp_path, "", *others)).benchmarks[0]) == times
