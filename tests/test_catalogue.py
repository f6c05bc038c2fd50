"""File names and markers -> benchmarks, ranks and rounds."""

import gzip
import json

import pytest
from builders import event, events, gist, microseconds, write_rounds, write_trace

from tracepipe import analyze

LAYOUTS = {
    "round tokens": (["x/round_10.json", "x/round_9.json"], {("x", None): [9, 10]}),
    "a stem": (["rope-iter3.json", "rope-iter4.json"], {("rope", None): [3, 4]}),
    "bare numbers from 0": (["t_0.json", "t_1.json"], {("t", None): [0, 1]}),
    "sizes": (["gemm_1024.json", "gemm_2048.json"], {("gemm_1024", None): [0], ("gemm_2048", None): [0]}),
    "a stride": (["x/iter10.json", "x/iter20.json", "x/iter30.json"], {("x", None): [10, 20, 30]}),
    "bursts": ([f"x/step_{n}.json" for n in (0, 1, 100, 101)], {("x", None): [0, 1, 100, 101]}),
    "two cycles of a schedule": ([f"x/step_{n}.json" for n in (2, 3, 7, 8)], {("x", None): [2, 3, 7, 8]}),
    "ranks": (["x/rank0_round_0.json", "x/rank1_round_0.json"], {("x", 0): [0], ("x", 1): [0]}),
    "rank folders": (["x/rank0/round_0.json", "x/rank1/round_0.json"], {("x", 0): [0], ("x", 1): [0]}),
    "one worker": ([f"x/host_41.170000000000{n}.pt.trace.json" for n in (0, 1)], {("x", None): [0, 1]}),
    "two workers": (
        [f"x/host_{n}.1700000000000.pt.trace.json" for n in (41, 42)],
        {("x/host-4740_41", None): [0], ("x/host-4740_42", None): [0]},
    ),
    "versions": (["mm_v1.json", "mm_v2.json"], {("mm_v1", None): [0], ("mm_v2", None): [0]}),
    "a number in a word": (["a_heads1.json", "a_heads2.json"], {("a_heads1", None): [0], ("a_heads2", None): [0]}),
    "a word that counts": (["a_run1.json", "a_run2.json"], {("a_run", None): [1, 2]}),
    "devices": (["trace_gpu0.json", "trace_gpu1.json"], {("trace", 0): [0], ("trace", 1): [0]}),
    "counts of devices": (["n_gpu2.json", "n_gpu4.json"], {("n_gpu2", None): [0], ("n_gpu4", None): [0]}),
    "SGLang": (
        [f"1780000000.42-TP-{n}-DP-{n}-{stage}.trace.json" for n in (0, 1) for stage in ("DECODE", "EXTEND")],
        {(stage, rank): [0] for rank in (0, 1) for stage in ("DECODE", "EXTEND")},
    ),
    "sizes of a job": (
        ["llama_tp1_rank0.json", "llama_tp2_rank0.json", "llama_tp2_rank1.json"],
        {("llama_tp1", 0): [0], ("llama_tp2", 0): [0], ("llama_tp2", 1): [0]},
    ),
}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_layout(tmp_path, files, expected):
    for name in files:
        write_trace(tmp_path / name, events("a"))
    report = analyze(tmp_path)
    assert {(each.name, each.rank): [r.number for r in each.rounds] for each in report.benchmarks} == expected
    assert gist(report) == []


def test_the_trace_knows_its_rank_better_than_its_name(tmp_path):
    for rank, worker in enumerate(["left_9", "right_3"]):
        place = {"rank": rank, "world_size": 2}
        write_trace(tmp_path / f"x/{worker}.1700000000000.pt.trace.json", events("a"), distributedInfo=place)
    assert [(each.name, each.rank) for each in analyze(tmp_path).benchmarks] == [("x", 0), ("x", 1)]


def test_a_hole_and_a_leftover_are_unfinished(tmp_path):
    write_rounds(tmp_path, *["a"] * 5)
    (tmp_path / "round_1.json").unlink()
    (tmp_path / "round_4.json").rename(tmp_path / "round_4.json.tmp")
    report = analyze(tmp_path)
    assert gist(report) == [("unfinished", "error", [1, 4], None)]
    assert [each.number for each in report.benchmarks[0].rounds] == [0, 2, 3]


def test_other_files_are_skipped_and_listed(tmp_path):
    write_rounds(tmp_path, "a")
    (tmp_path / "config.json").write_text('{\n"size": 3\n}')
    (tmp_path / "warnings.json").write_text("[]\n")
    (tmp_path / "notes.txt").write_text("nothing to see")
    (tmp_path / "round_0.json.gz").write_bytes(gzip.compress((tmp_path / "round_0.json").read_bytes()))
    report = analyze(tmp_path)
    assert [each.path for each in report.skipped] == ["config.json", "notes.txt", "round_0.json.gz", "warnings.json"]
    assert (gist(report), len(report.benchmarks[0].rounds)) == ([], 1)


@pytest.mark.parametrize(("name", "marker"), [("ProfilerStep#{}", None), ("round {}", None), ("go{}", r"^go(\d+)")])
def test_an_event_belongs_to_the_round_that_launched_it(tmp_path, name, marker):
    # The range ends before `b` runs, and `d` is launched after both.
    ranges = [event("user_annotation", name.format(7 + n), 990 + 2000 * n, 1050) for n in range(2)]
    report = analyze(write_trace(tmp_path / "trace.json", ranges + events("a b a b d")), round_marker=marker)
    (benchmark,) = report.benchmarks
    assert ([each.number for each in benchmark.rounds], microseconds(benchmark)) == ([7, 8], [30, 30])
    assert [(each.kind, each.severity) for each in report.finding_list] == [("outside_rounds", "info")]


def test_a_log_is_offered_to_its_folder_and_below_only(tmp_path):
    write_rounds(tmp_path / "one", "a b", "a b", log="a b c " * 2)
    write_rounds(tmp_path / "two", "a b", "a b")
    assert [each.status for each in analyze(tmp_path).benchmarks] == ["faulty", "sound"]
    assert [each.status for each in analyze(tmp_path, logs=tmp_path / "one/run.log").benchmarks] == ["faulty"] * 2


def test_ranks_are_held_against_each_other(tmp_path):
    for rank, rounds in enumerate([["a ncclAllReduce:90"] * 2, ["a ncclAllReduce:5"] * 3]):
        write_rounds(tmp_path / f"x/rank{rank}", *rounds, distributedInfo={"rank": rank, "world_size": 3})
    report = analyze(tmp_path)
    assert [each.time_ns for each in report.benchmarks] == [100_000, 15_000]
    assert [(each.kind, each.cause) for each in report.finding_list] == [
        ("skew", None),
        ("ranks", "uneven"),
        ("ranks", "absent"),
    ]
    assert "ncclAllReduce accounts for 85.0 us" in report.finding_list[0].message
    assert "rank 0 likely waited" in report.finding_list[0].message


def test_ranges_that_launched_nothing_are_owned_up_to(tmp_path):
    ranges = [event("user_annotation", f"round {n}", 990 + 1000 * n, 900) for n in range(5)]
    stop = event("cuda_runtime", "cudaDeviceSynchronize", 9000, 5, correlation=900)
    (finding,) = analyze(write_trace(tmp_path / "trace.json", [*ranges, *events("a a"), stop])).finding_list
    assert (finding.severity, "2 marked ranges" in finding.message) == ("info", True)


def test_a_manifest_of_version_1_names_its_folder(tmp_path):
    write_rounds(tmp_path / "safe_name", "a a a")
    manifest = {"tracepipe_manifest": 1, "name": "t.py::test_x", "params": {"iterations": "3"}, "flops": 6e7}
    results = {"benchmarks": [{"fullname": "t.py::test_x", "stats": {"median": 10e-6}}]}
    (tmp_path / "safe_name/manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "safe_name/round_0.log").write_text("some output")
    (tmp_path / "results.json").write_text(json.dumps(results))
    report = analyze(tmp_path)
    (benchmark,) = report.benchmarks
    assert (benchmark.name, benchmark.published_ns, benchmark.tflops, report.skipped) == ("t.py::test_x", 30_000, 2, [])


def test_the_rank_of_a_matrix_is_no_skew(tmp_path):
    for rank in (8, 64):
        write_trace(tmp_path / f"lora_rank{rank}.json", events(f"a:{rank}"))
    report = analyze(tmp_path)
    assert [(each.name, each.rank, each.time_ns) for each in report.benchmarks] == [
        ("lora_rank8", None, 8000),
        ("lora_rank64", None, 64_000),
    ]
    assert gist(report) == []
