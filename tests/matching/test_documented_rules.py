"""Rules of the manual that users rely on, each on rounds that can be added up by hand."""

from pathlib import Path

import pytest
from builders import event, events, gist, microseconds, printed, write_rounds, write_trace

from tracepipe import analyze


def expecting(folder, names, **options):
    (folder / "list.txt").write_text(names.replace(" ", "\n"))
    return analyze(folder / "run", expect=folder / "list.txt", **options)


def test_an_expected_list_may_be_a_unit_that_each_round_repeats(tmp_path):
    write_rounds(tmp_path / "run", "a b a b a b", "a b a a b")
    assert gist(expecting(tmp_path, "a b")) == [("no_launch", "error", [1], "b")]


def test_a_launch_that_an_expected_list_lacks_is_an_error(tmp_path):
    write_rounds(tmp_path / "run", "a b", "a d b", "a b")
    report = expecting(tmp_path, "a b")
    assert gist(report) == [("unexpected", "error", [1], "d")]
    assert microseconds(report.benchmarks[0], "corrected_ns") == [30, 30, 30]


def test_a_flush_in_every_round_is_no_error_against_an_expected_list(tmp_path):
    write_rounds(tmp_path / "run", "d a b", "d a b")
    assert gist(expecting(tmp_path, "a b")) == [("unlisted", "warning", [0, 1], "d")]


def test_an_ignored_kernel_is_never_extra(tmp_path):
    write_rounds(tmp_path / "run", "a b", "a d b", "a b")
    assert gist(expecting(tmp_path, "a b", ignore="^d$")) == []


def test_an_ignored_kernel_does_not_make_rounds_differ(tmp_path):
    report = analyze(write_rounds(tmp_path, "d a", "a", "d a"), ignore="^d$")
    assert (gist(report), report.benchmarks[0].status) == ([], "sound")


def test_a_log_of_threads_that_interleave_is_read_in_equal_shares(tmp_path):
    log = "a b c b a c c a b"
    assert gist(analyze(write_rounds(tmp_path / "whole", "a b c", "b c a", "c b a", log=log))) == []
    assert gist(analyze(write_rounds(tmp_path / "short", "a b c", "b a", "c b a", log=log))) == [
        ("no_launch", "error", [1], "c")
    ]


def test_a_log_that_admits_to_other_kernels_leaves_them_alone(tmp_path):
    write_rounds(tmp_path, "d a", "d a")
    (tmp_path / "launches.jsonl").write_text('{"name": "a"}\n{"name": "*"}\n{"name": "a"}\n')
    assert gist(analyze(tmp_path)) == []


def test_a_log_named_like_a_round_speaks_for_that_round_alone(tmp_path):
    write_rounds(tmp_path, "a b", "a b")
    (tmp_path / "round_1.log").write_text(printed("a b c"))
    assert gist(analyze(tmp_path))[0] == ("no_launch", "error", [1], "c")


@pytest.mark.parametrize(("operator", "findings"), [(7, []), (3, [("spillover", "warning", [0], "d")])])
def test_a_kernel_that_a_recorded_operator_launched_is_no_spill_over(tmp_path, operator, findings):
    host = [event("cpu_op", "aten::mm", 900, 50, **{"External id": 7})]
    early = event("kernel", "d", 950, 40, correlation=1, **{"External id": operator})
    write_trace(tmp_path / "round_0.json", [*host, early, *events("a")])
    write_trace(tmp_path / "round_1.json", [*host, *[early] * (not findings), *events("a")])
    assert gist(analyze(tmp_path)) == findings


def test_a_bundle_of_version_1_gives_its_findings_again():
    """The file is as version 1 wrote it, and must never be refreshed."""
    report = analyze(Path(__file__).parent.parent / "stored" / "bundle-v1.zip")
    assert gist(report) == [
        ("unrecorded", "error", [1], "b"),
        ("unfinished", "error", [2], None),
        ("spillover", "warning", [0], "d"),
    ]
    assert [(each.name, each.time_ns) for each in report.benchmarks] == [("lost", 60_000), ("spilled", 30_000)]
