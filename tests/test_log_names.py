"""A log's name is a hint and its content decides, and other text files are no logs."""

import gzip
import json

import pytest
from builders import gist, lost, printed, write_rounds

from tracepipe import analyze
from tracepipe.files import source
from tracepipe.logs import text

WHOLE_RUN_NAMES = ["train_step_1000.log", "run_rep1.log", "round_0.log", "step_7/run.log", "rep1/run.log"]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def short(rounds, kernel):
    return lost(rounds, kernel, "no_launch")


def kinds(report):
    return [(each.kind, each.severity) for each in report.finding_list]


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize("name", [*WHOLE_RUN_NAMES, "lora_rank8.log", "lora_rank8_step_1.log"])
@pytest.mark.parametrize(("recorded", "findings"), [("a b c", []), ("a c", [short([0, 1, 2], "b")])])
def test_a_whole_runs_log_may_have_any_name(tmp_path, name, is_given, recorded, findings):
    write_rounds(tmp_path, *[recorded] * 3, distributedInfo={"rank": 0})
    log = write(tmp_path / name, printed("a b c " * 4))
    report = analyze(tmp_path, logs=[log] if is_given else [])
    assert (gist(report), report.benchmarks[0].witnesses[0]) == (findings, "log")


def test_an_expected_list_holds_for_all_rounds_whatever_its_name(tmp_path):
    expected = write(tmp_path / "step_1.txt", "a\nb\n")
    assert gist(analyze(write_rounds(tmp_path / "run", "a", "a"), expect=expected)) == [short([0, 1], "b")]


@pytest.mark.parametrize("name", ["round_{}.log", "stdout_step{}.txt", "round_{}/run.log"])
def test_a_log_for_each_round_proves_that_all_lost_half(tmp_path, name):
    write_rounds(tmp_path, "a", "a")
    for number in range(2):
        write(tmp_path / name.format(number), printed("a a"))
    assert gist(analyze(tmp_path)) == [short([0, 1], "a")]


def test_the_whole_runs_log_speaks_for_rounds_without_their_own(tmp_path):
    write_rounds(tmp_path, "a c", "a c", log="a b c " * 2)
    write(tmp_path / "round_0.log", printed("a b c"))
    assert gist(analyze(tmp_path)) == [short([0, 1], "b")]


def test_logs_that_count_rounds_differently_are_read_in_order(tmp_path):
    write_rounds(tmp_path, "a c", "a c")
    for number in (100, 200):
        write(tmp_path / f"step_{number}.log", printed("a b c"))
    assert gist(analyze(tmp_path)) == [short([0, 1], "b")]


def test_the_log_of_a_round_without_a_trace_is_mentioned(tmp_path):
    write_rounds(tmp_path, "a", "a")
    for number, launches in enumerate(["a", "a", "a b"]):
        write(tmp_path / f"round_{number}.log", printed(launches))
    report = analyze(tmp_path)
    assert kinds(report) == [("unmatched_log", "info")]
    assert "round_2.log" in report.finding_list[0].message


@pytest.mark.parametrize("name", ["run_rank{}.log", "rank{}/run.log"])
def test_the_log_of_a_rank_without_a_trace_is_mentioned(tmp_path, name):
    write_rounds(tmp_path, "a", "a", distributedInfo={"rank": 0})
    for rank, launches in enumerate(["a a", "a b a b"]):
        write(tmp_path / name.format(rank), printed(launches))
    report = analyze(tmp_path)
    assert (kinds(report), report.benchmarks[0].witnesses[0]) == ([("unmatched_log", "info")], "log")


def test_another_ranks_log_is_not_dropped_in_silence(tmp_path):
    write_rounds(tmp_path, "a", "a", distributedInfo={"rank": 0})
    write(tmp_path / "rank1.log", printed("a b a b"))
    assert kinds(analyze(tmp_path)) == [("unmatched_log", "error")]


def test_a_rank_that_is_a_size_names_its_benchmark(tmp_path):
    for size, launches in ((8, "a b a b"), (64, "a a")):
        for trace in write_rounds(tmp_path / "made", "a", "a").iterdir():
            trace.rename(tmp_path / f"lora_rank{size}_{trace.name}")
        write(tmp_path / f"lora_rank{size}.log", printed(launches))
    assert [(each.benchmark, each.kernel) for each in analyze(tmp_path).finding_list] == [("lora_rank8", "b")]


@pytest.mark.parametrize("extra", [{}, {"rank": 1}, {"round": 0}])
@pytest.mark.parametrize("log", [None, "a a"])
def test_json_lines_of_other_names_are_no_launches(tmp_path, log, extra):
    write_rounds(tmp_path, "a", "a", log=log)
    write(tmp_path / "fruit.jsonl", "".join(json.dumps({"name": name} | extra) + "\n" for name in ("fig", "plum")))
    assert gist(analyze(tmp_path)) == []


@pytest.mark.parametrize(("name", "line"), [("launches.jsonl", {}), ("x.jsonl", {"grid": [1]})])
def test_a_launch_log_counts_though_none_of_its_kernels_ran(tmp_path, name, line):
    write(write_rounds(tmp_path, "a", "a") / name, (json.dumps({"name": "b"} | line) + "\n") * 2)
    assert short([0, 1], "b") in gist(analyze(tmp_path))


LONG_LINE = "x" * (1 << 20) + "\n"


@pytest.mark.parametrize(
    ("name", "content", "is_a_log"),
    [
        ("data.txt", LONG_LINE, False),
        ("data.txt.gz", "word\n" * (1 << 20), False),
        ("data.txt", '{"name": "fig"}\n' + LONG_LINE, False),
        ("run.log", LONG_LINE, True),
        ("out.txt", printed("a a") + LONG_LINE, True),
        ("out.txt", LONG_LINE + printed("a a"), True),
        ("out.txt.gz", printed("a a") + "word\n" * (1 << 20), True),
    ],
    ids=["long line", "huge", "names", "named as a log", "launches before", "launches after", "huge with launches"],
)
def test_an_unreadable_text_is_a_finding_only_if_it_looks_like_a_log(tmp_path, monkeypatch, name, content, is_a_log):
    monkeypatch.setattr(text, "MAX_LINE_CHARACTERS", 1 << 19)
    monkeypatch.setattr(source, "FREE_EXPANSION_BYTES", 1 << 20)
    write_rounds(tmp_path, "a", "a")
    (tmp_path / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    report = analyze(tmp_path)
    assert kinds(report) == [("damaged", "error")] * is_a_log
    assert [each.path for each in report.skipped] == [name] * (not is_a_log)
