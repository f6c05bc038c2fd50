"""`tracepipe history`."""

import json
import shutil
from datetime import UTC, datetime

import pytest
from builders import SAMPLES, tracepipe_command, write_rounds
from msgspec.structs import replace

from bench.change_points import CASES, ours, score
from bench.gate import load_suites
from tracepipe import TracepipeError, analyze, history, render

DAY_NS = 86_400 * 10**9
NEW_YEAR_NS = 1_767_225_600 * 10**9


@pytest.fixture
def nights(tmp_path):
    """A folder for each run, with the benchmark `x`. A number stands for one kernel of so many microseconds."""

    def write(*runs, **metadata):
        for number, each in enumerate(runs):
            rounds = each if isinstance(each, list) else [each if isinstance(each, str) else f"a:{each}"] * 2
            own = {key: values[number] for key, values in metadata.items()}
            write_rounds(tmp_path / f"night{number}/x", *rounds, **own)
        return tmp_path

    return write


def changes(result):
    (series,) = result.series
    return [(each.run, round(each.ratio, 2)) for each in series.changes]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([100, 101, 100, 99, 100, 101], []),
        ([100] * 4 + [120] * 2, [(4, 1.2)]),
        ([100] * 5 + [120], []),
        ([100] * 5 + [200], [(5, 2)]),
        ([100] * 5 + ["a:103/8"], [(5, 1.03)]),
        ([100] * 5 + ["a:101/8"], []),
        ([100] * 4 + [300] + [100] * 4, []),
        ([100] * 4 + [120] * 2 + [100] * 4, []),
        ([100] * 4 + [120] * 3 + [100] * 4, [(4, 1.2), (7, 0.83)]),
        ([100, 100, "b:105", 100, 100], [(2, 1.05), (3, 0.95)]),
        ([100, "b:103"] * 4, []),
        ([100] * 12 + [101.5] * 12, []),
        ([100] + [180] * 5, [(1, 1.8)]),
        ([130] + [100] * 5, []),
        ([100] * 6 + [150, 190], [(6, 1.7)]),
        ([100] * 4 + [160] + [100] * 4 + [300], [(9, 3)]),
        ([100, 101, 99, 100.5] * 3 + [102.5, 103.5, 101.6, 103] * 3, [(12, 1.02)]),
    ],
    ids=[
        "noise",
        "two runs agree",
        "the last run alone",
        "the last run doubled",
        "another grid",
        "another grid, the same time",
        "one bad night",
        "two bad nights",
        "slower for three runs",
        "another kernel for one run",
        "an autotuner wavers",
        "too small to count",
        "slower from the second run on",
        "a bad first night",
        "two runs far out",
        "tripled, after an old bad night",
        "small but lasting",
    ],
)
def test_changes(nights, runs, expected):
    assert changes(history(nights(*runs))) == expected


def test_a_last_run_that_stands_out_is_a_warning(nights):
    result = history(nights(100, 100, 100, 120))
    assert (result.series[0].unconfirmed.run, result.severity) == (3, "warning")


def test_simulated_and_real_series():
    assert score(ours, *CASES["false alarms"]) < 0.01
    assert score(ours, *CASES["2.5% step"]) > 0.9
    assert history(load_suites()[0]).changes.is_empty()


def test_a_change_is_explained_by_its_kernels_and_its_machine(nights):
    gpus = [[{"name": name}] for name in ("H100", "H100", "H200", "H200")]
    result = history(nights("a b", "a b", "a:5 b", "a:5 b", deviceProperties=gpus))
    (step,) = result.series[0].changes
    assert [(each.name, each.delta_ns) for each in step.kernels] == [("a", -5000), ("b", 0)]
    for format_ in ("text", "markdown", "html"):
        assert "H100 to H200" in " ".join(render(result, format_).split())


def test_a_real_fall_back_to_eager_is_explained():
    result = history([SAMPLES / "attention_compiled"] * 2 + [SAMPLES / "attention_after_flop_counter"])
    assert [each.kind for step in result.series[0].changes for each in step.patterns] == ["fell_back"]


@pytest.mark.parametrize(
    ("late", "status"), [("a ?b", "faulty"), (["a:1 b:1", "a:1 ?b"], "faulty"), (["a:1 b:1", "a:1"], "doubtful")]
)
def test_a_faulty_or_doubtful_run_is_never_a_speed_up(nights, late, status):
    (series,) = history(nights(*["a b"] * 4, *[late] * 4)).series
    assert (series.changes, series.unconfirmed, series.statuses) == ([], None, ["sound"] * 4 + [status] * 4)


def test_the_run_in_which_losses_began(nights):
    result = history(nights("a b", "a b", ["a b", "a ?b"], "a b", ["a b", "a ?b"]))
    assert "began to lose b in night2, and did in 2 of 3 runs up to night4" in render(result, width=200)


def test_another_mix_of_work_is_no_change_but_a_slower_rare_kind_is(nights):
    mixes = [(3, 1, 50)] * 3 + [(1, 3, 50)] * 3 + [(3, 1, 90)] * 3
    result = history(nights(*(["a@x"] * few + [f"a@x b:{time}@y"] * more for few, more, time in mixes)))
    assert result.changes.select("kind", "run", "after_ns").rows() == [("most launches", 6, 100_000)]


def test_copies_from_another_machine_are_no_change():
    runs = [replace(each, recorded_at=None) for each in load_suites()[1]]
    assert history(runs[::-1]).ok


def test_a_benchmark_that_vanished_is_a_warning(nights):
    folder = nights(100, 100, 100)
    for night in range(3):
        write_rounds(folder / f"night{night}/{'y' if night < 2 else 'z'}", "a")
    assert "1 missing from the last run" in render(history(folder), width=200)


def test_runs_are_ordered_by_when_they_were_recorded(nights):
    days = [NEW_YEAR_NS + 2 * DAY_NS, 0, NEW_YEAR_NS, NEW_YEAR_NS]
    result = history(nights(1, 2, 3, 4, baseTimeNanoseconds=days))
    assert result.runs["name"].to_list() == ["night2", "night1", "night3", "night0"]
    assert result.run_list[0].recorded_at.replace(microsecond=0) == datetime(2026, 1, 1, tzinfo=UTC)


def test_reports_folders_and_archives_in_one_place(nights):
    folder = nights(100, 100, 100, "b:150", "b:150")
    analyze(folder / "night1", out=folder / "night1/report", label="abc123")
    for name, kind in (("night2", "zip"), ("night3", "gztar")):
        shutil.make_archive(folder / name, kind, folder, name)
        shutil.rmtree(folder / name)
    for given in (folder, sorted(folder.iterdir())):
        result = history(given)
        assert (changes(result), result.runs["label"].to_list()) == ([(3, 1.5)], [None, "abc123", None, None, None])
    assert result.times["time_ns"].to_list() == [100_000] * 3 + [150_000] * 2
    assert result.changes.select("benchmark", "run", "after_ns").rows() == [("x", 3, 150_000)]


def test_one_run_is_not_taken_for_a_history(tmp_path):
    write_rounds(tmp_path / "x", "a")
    write_rounds(tmp_path / "y", "b")
    with pytest.raises(TracepipeError, match="look like one run"):
        history(tmp_path)


def test_a_broken_report_is_named_and_other_json_is_not(nights, tmp_path):
    saved = render(analyze(nights(100) / "night0"), "json")
    (tmp_path / "saved").mkdir()
    for name, text in {"1": saved, "2": saved[:200], "3": saved, "history": render(history(tmp_path), "json")}.items():
        (tmp_path / f"saved/{name}.json").write_text(text)
    result = history(tmp_path / "saved")
    assert ([each.name for each in result.run_list], [each.path for each in result.skipped]) == (
        ["1.json", "3.json"],
        ["2.json"],
    )


def test_what_one_run_ignored_all_ignore(nights):
    folder = nights(*["a b"] * 4)
    reports = [analyze(folder / f"night{number}", ignore=["b"] * (number > 1)) for number in range(4)]
    assert history(reports).series[0].times_ns == [10_000] * 4


@pytest.mark.parametrize(
    ("runs", "options", "code"),
    [
        ([100, 100, 120, 120], [], 0),
        ([100, 100, 120, 120], ["--fail-on=error"], 1),
        ([100, 100, 120, 120, 120], ["--fail-on=error", "--recent=2"], 0),
        ([100] * 5 + [150] * 3 + [100], ["--fail-on=error"], 0),
        ([100] * 20 + [round(100 * 1.03**run, 1) for run in range(20)], ["--fail-on=error"], 1),
        ([120, 120, 100, 100], ["--fail-on=error"], 0),
        ([100, 100, "b:120", 100], ["--fail-on=error"], 0),
    ],
)
def test_fail_on_gates_on_a_recent_slowdown_that_lasts(nights, runs, options, code):
    result = tracepipe_command("history", nights(*runs), "--format=json", *options)
    assert (result.returncode, bool(json.loads(result.stdout)["series"][0]["changes"])) == (code, True)


def test_the_largest_recent_changes_come_first(tmp_path):
    for run in range(6):
        for name, (step, time) in {"old": (2, 900), "small": (4, 120), "large": (4, 150)}.items():
            write_rounds(tmp_path / str(run) / name, f"a:{time if run >= step else 100}")
    lines = render(history(tmp_path, recent=3)).splitlines()
    assert [line.split()[0] for line in lines if line.endswith("x")] == ["large", "small", "old"]
