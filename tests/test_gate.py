"""`compare` as a gate: what counts as a change from run to run."""

import json
from itertools import count

import pytest
from builders import event, tracepipe_command, write_rounds, write_trace

from bench.gate import five_against_one, load_suites, one_a_side, scaled
from tracepipe import analyze, compare, render


@pytest.fixture
def run(tmp_path):
    """A report of one benchmark. A number stands for five rounds of one kernel of about so many microseconds."""
    numbers = count()

    def report(*rounds):
        if len(rounds) == 1:
            launches = rounds[0] if isinstance(rounds[0], str) else f"a:{rounds[0]}"
            rounds = [f"{launches} z:0.00{number}" for number in range(5)]
        return analyze(write_rounds(tmp_path / str(next(numbers)), *rounds))

    return report


def verdict(base, new, **options):
    return compare(base, new, **options).comparisons[0].verdict


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (101.9, "same"),
        (102.1, "inconclusive"),
        (109.9, "inconclusive"),
        (110.1, "slower"),
        (95, "inconclusive"),
        (89.9, "faster"),
        ("a:101.9/8", "same"),
        ("a:102.1/8", "slower"),
        ("a:97.9/8", "faster"),
        ("a:51.5 a:51.5", "slower"),
        ("b:103", "slower"),
    ],
)
def test_one_run_a_side(run, new, expected):
    assert verdict(run(100), run(new)) == expected


def test_an_inconclusive_change_passes_and_says_what_would_settle_it(run):
    comparison = compare(run(100), run(105))
    assert (comparison.ok, comparison.severity) == (True, "warning")
    assert "more runs would settle it" in comparison.comparisons[0].reason


def test_the_explanation_names_a_new_grid_or_count(run):
    (pair,) = compare(run("a:100/4 b"), run("a:150/8 b b")).comparisons
    assert [each.launches for each in pair.kernels] == ["grid 4x1x1 to 8x1x1", "1 to 2 launches", ""]


def test_launches_that_change_by_themselves_are_no_sign(run):
    by_data = [run(*[f"a:{time}/{first + number}" for number in range(5)]) for time, first in ((100, 1), (105, 7))]
    assert verdict(*by_data) == "inconclusive"
    assert verdict(run("a:100@aten::cudnn_convolution"), run("b:105@aten::cudnn_convolution")) == "inconclusive"
    assert verdict([run(100), run("b:100"), run(100)], run("c:103")) == "inconclusive"


def test_a_report_without_grids_has_no_other_grids(run):
    old = run(100)
    for kernel in old.benchmarks[0].kernels:
        kernel.grids = {}
    assert verdict(old, run(105)) == "inconclusive"


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ([100] * 5, [105.1], "slower"),
        ([100] * 5, [104.9], "inconclusive"),
        ([100] * 3, [105] * 3, "slower"),
        ([100, 108, 92, 104, 96], [115], "inconclusive"),
        ([100, 108, 92, 104, 96], [103.9], "same"),
        ([100, 101, 99, 100.5, 99.5], [103, 104, 102, 103.5, 102.5], "slower"),
        ([100, 101, 99, 100.5], [103, 104, 102, 103.5], "inconclusive"),
        ([100] * 4 + [150] + [100] * 5, [105], "slower"),
        ([200, 200, 200, 100, 100], [115], "slower"),
        ([100, 100, 100, 115, 115], [115], "same"),
        ([100, 100, 100, "b:105"], ["b:105"], "same"),
        ([100] * 11 + [115], [115], "inconclusive"),
        ([100, 100, 300, 100, 100], [200], "slower"),
        ([100] * 3, [200, 200, 500], "slower"),
        ([108] * 4 + [100] * 6, [115], "slower"),
    ],
    ids=[
        "beyond steady runs",
        "not quite",
        "three a side",
        "noisy runs",
        "among noisy runs",
        "five a side that never meet",
        "four a side",
        "one bad night",
        "BASE became faster",
        "BASE became slower",
        "BASE just changed its kernel",
        "the last run of BASE agrees",
        "one very bad night of five",
        "NEW scatters",
        "BASE became a little faster",
    ],
)
def test_several_runs(run, base, new, expected):
    assert verdict(list(map(run, base)), list(map(run, new))) == expected


def test_runs_without_a_trusted_time_are_left_out(run):
    lossy, doubtful = run("?a:100"), run(*["a:50 b:10"] * 3, "a:50")
    (pair,) = compare([run(100), lossy, doubtful], run(100)).comparisons
    assert (pair.verdict, pair.base.runs) == ("same", 1)


@pytest.mark.parametrize(
    ("runs", "copy", "kernel", "expected"),
    [
        (1, 190, 100, "inconclusive"),
        (1, 900, 100, "slower"),
        (1, 100, 130, "slower"),
        (3, 124, 100, "inconclusive"),
        (3, 150, 100, "slower"),
    ],
)
def test_copies_from_the_host_depend_on_the_machine(tmp_path, runs, copy, kernel, expected):
    def recorded(name, copy, kernel):
        for number in range(5):
            copied = event("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 10, copy + number / 1000)
            write_trace(tmp_path / name / f"round_{number}.json", [copied, event("kernel", "a", 1000, kernel)])
        return tmp_path / name

    assert verdict([recorded("base", 100, 100)] * runs, recorded("new", copy, kernel)) == expected


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ([100, 101, 400], [1000, 1010, 4000], "slower"),
        ([100, 101, 102], [120, 121, 122], "slower"),
        ([100, 104, 108], [120, 121, 122], "inconclusive"),
        ([100], [1000], "slower"),
        ([100], [150], "inconclusive"),
        ([100, 101], [100, 101], "inconclusive"),
        ([70, 85, 100, 115, 130], [70, 85, 100, 115, 130], "inconclusive"),
        ([70, 85, 100, 115, 130], [70, 85, 115, 120, 130], "inconclusive"),
    ],
)
def test_few_or_noisy_rounds(tmp_path, base, new, expected):
    sides = (
        write_rounds(tmp_path / name, *[f"a:{time}" for time in times]) for name, times in (("b", base), ("n", new))
    )
    assert verdict(*sides) == expected


def test_thresholds_are_obeyed_and_set_by_pattern(tmp_path):
    for side, time in (("base", 100), ("new", 105)):
        for name in ("add[4k]", "h2d", "other"):
            write_rounds(tmp_path / side / name, *[f"a:{time}.00{number}" for number in range(5)])

    def verdicts(*thresholds):
        flags = [f"--threshold={each}" for each in thresholds]
        result = json.loads(tracepipe_command("compare", "base", "new", "--format=json", *flags, cwd=tmp_path).stdout)
        return [each["verdict"] for each in result["comparisons"]], result["notes"]

    assert verdicts("^h2d$=25%", "3%") == (["slower", "same", "slower"], [])
    assert verdicts("add[4k]=1", "gone=1") == (
        ["slower", "inconclusive", "inconclusive"],
        ["The --threshold for 'gone' matches no benchmark."],
    )


def test_several_runs_on_the_command_line(tmp_path, run):
    for name, time in {"main/1": 100, "main/2": 100, "main/3": 100, "a": 105, "b": 105, "c": 105}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.json").write_text(render(run(time), "json"))
    for base in (["main"], ["main/1.json", "main/2.json", "main/3.json"]):
        result = tracepipe_command("compare", *base, "a.json", "--new", "b.json", "--new", "c.json", cwd=tmp_path)
        assert (result.returncode, result.stdout.splitlines()[0]) == (1, "FAIL: 1 slower; 3 runs of BASE and 3 of NEW.")


def test_a_gate_that_compared_nothing_fails(tmp_path):
    for name in ("base/x", "base/y", "new/v", "new/w"):
        write_rounds(tmp_path / name, "a", "a")
    result = tracepipe_command("compare", tmp_path / "base", tmp_path / "new")
    assert (result.returncode, result.stdout[:26]) == (1, "FAIL: nothing was compared")


@pytest.mark.parametrize("has_manifests", [True, False])
def test_the_last_run_into_a_folder_is_judged(tmp_path, has_manifests):
    for folder, number, launches in (("base/rope", 1, "a"), ("new/rope", 1, "?a"), ("new/rope@run2", 2, "a:30")):
        write_rounds(tmp_path / folder, *[launches] * 4)
        if has_manifests:
            manifest = {"tracepipe_manifest": 1, "name": "rope", "run": number}
            (tmp_path / folder / "manifest.json").write_text(json.dumps(manifest))
    comparison = compare(tmp_path / "base", tmp_path / "new")
    assert [(each.name, each.verdict, each.ratio) for each in comparison.comparisons] == [("rope", "slower", 3)]
    assert (comparison.only_new, comparison.new_findings) == ([], [])
    assert "Only the last run is judged" in render(comparison, width=200)


def test_real_processes_of_the_same_code_pass_and_slower_ones_fail():
    for runs in load_suites():
        assert all(compare(base, new).ok for design in (one_a_side, five_against_one) for base, new in design(runs[:6]))
        assert not any(compare(base, scaled(new, 1.07)).ok for base, (new,) in five_against_one(runs))


def test_dashboards_get_the_times_that_can_be_trusted(tmp_path):
    write_rounds(tmp_path / "sound", "a:10", "a:11", "a:14")
    write_rounds(tmp_path / "doubtful", "a b", "a b", "a")
    write_rounds(tmp_path / "lost", "a ?b", "a ?b")
    write_rounds(tmp_path / "unchecked", "a", calls=False)
    report = analyze(tmp_path)
    assert json.loads(render(report, "github-action-benchmark")) == [
        {"name": "sound", "unit": "us", "value": 11, "range": "± 2", "extra": "3 of 3 rounds"}
    ]
    assert json.loads(render(report, "bencher")) == {
        "sound": {"latency": {"value": 11_000, "lower_value": 10_000, "upper_value": 14_000}}
    }
