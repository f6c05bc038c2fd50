"""Nsight Systems' exports, made up from the notation of `builders`."""

import gzip
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from builders import gist, microseconds, steps, tracepipe_command, verdict, write_rounds

from bench.nsight import exporting, global_id
from tracepipe import TracepipeError, analyze, compare, render
from tracepipe.traces.nsight.names import kernel_name

MANGLED = "_ZN2at6native29vectorized_elementwise_kernelILi2ENS0_11FillFunctorIlEESt5arrayIPcLm1EEEEviT0_T1_"
BY_NSYS = (
    "void at::native::vectorized_elementwise_kernel<(int)2, at::native::FillFunctor<long>, "
    "std::array<char *, (unsigned long)1>>(int, T2, T3)"
)


def add_process(export, rounds, pid=7, has_nodes=True):
    """A kernel whose name starts with `_` ran, and so used a grid id, but left no record. `E` fails to launch."""
    process, grid_ids, replays = global_id(pid), count(1), set()
    rows = sorted(steps(*rounds), key=lambda each: each["args"].get("correlation", 0))
    by_id = {}
    for each in rows:
        by_id.setdefault(each["args"].get("correlation"), []).append(each)
    for each in rows:
        start, end, id_ = (
            round(each["ts"] * 1000),
            round((each["ts"] + each["dur"]) * 1000),
            each["args"].get("correlation"),
        )
        place, names = (start, end, id_, process, 0, 1, 7), [other["name"] for other in by_id[id_]]
        is_node = "cudaGraphLaunch" in names
        if each["cat"] == "user_annotation":
            name = each["name"].replace("ProfilerStep#", "round ")
            export.add("NVTX_EVENTS", [(start, end, 59, process + pid, None, export.string(name))])
        elif each["cat"] == "cuda_runtime":
            if names == ["cudaLaunchKernel"]:
                next(grid_ids)
            if not names[0].startswith("_"):
                call = export.string(each["name"] + "_v7000"), 9 * (names[0] == "E")
                export.add("CUPTI_ACTIVITY_KIND_RUNTIME", [(start, end, id_, process + pid, *call)])
        elif is_node and not has_nodes:
            if id_ not in replays:
                last = by_id[id_][-2]
                export.add(
                    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                    [(start, round((last["ts"] + last["dur"]) * 1000), *place[2:], 1)],
                )
            replays.add(id_)
        elif each["cat"] == "gpu_memcpy":
            export.add("CUPTI_ACTIVITY_KIND_MEMCPY", [(*place, 8, 2, 2)])
        elif each["cat"] == "gpu_memset":
            export.add("CUPTI_ACTIVITY_KIND_MEMSET", [(*place, 2)])
        elif (grid_id := next(grid_ids)) and each["name"] != "E" and not each["name"].startswith("_"):
            name = export.string(each["name"])
            kernel = *place, name, name, *each["args"]["grid"], grid_id, 2 << 32 if is_node else None
            export.add("CUPTI_ACTIVITY_KIND_KERNEL", [kernel])


def write_export(path, *rounds, message=None, **options):
    with exporting(path) as export:
        add_process(export, rounds, **options)
        export.add("DIAGNOSTIC_EVENT", [(message or "Profiling has started.", global_id(7))])
        export.add("META_DATA_CAPTURE", [("ENVIRONMENT_VARIABLE", "TOKEN=hushhush")])
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run/report1.sqlite"


def test_it_gives_what_kinetos_trace_of_the_same_work_gives(path, tmp_path):
    rounds = ["a/4 ~copy ~fill [b,c] |"] * 4
    (ours,) = analyze(write_export(path, *rounds)).benchmarks
    (theirs,) = analyze(write_rounds(tmp_path / "kineto", *rounds)).benchmarks
    assert (ours.status, ours.time_ns, ours.environment.gpu) == ("sound", 70_000, "NVIDIA H100 80GB HBM3")
    assert [(each.name, each.round_ns) for each in ours.kernels] == [
        (each.name, each.round_ns) for each in theirs.kernels
    ]
    assert compare(tmp_path / "kineto", path).comparisons[0].verdict == "same"
    assert os.listdir(path.parent) == [path.name]


def test_a_name_is_spelled_as_by_kineto():
    start = "void at::native::vectorized_elementwise_kernel<2, at::native::FillFunctor<long>, std::array<char*, 1ul> >("
    assert kernel_name(MANGLED, BY_NSYS).startswith(start + "int, at::native::FillFunctor<long>")
    assert kernel_name("", BY_NSYS).startswith(start)


@pytest.mark.parametrize(
    ("rounds", "lossy", "kernel", "evidence"),
    [
        (["a b c", "a ?b c", "a b c"], 1, "b", "holds its launch call"),
        (["a b c", "a E c", "a b c"], 1, "b", "failed with CUDA error 9"),
        (["a b c", "a _b c", "a b c"], 1, "b", "grid ids skip"),
        (["a b c", "a b _c", "a b c"], 1, "c", "grid ids skip"),
        (["a b c", "a b c", "_a b c"], 2, "a", "grid ids skip"),
        (["a b c", "a b _c", "a b _c", "a b c"], (1, 2), "c", "grid ids skip"),
        (["a b c", "_a _b _c", "a b c"], 1, "a", "grid ids skip"),
        (["[a,b,c]", "[a,b]", "[a,b,c]"], 1, "c", "same graph id"),
    ],
)
def test_witnesses(path, rounds, lossy, kernel, evidence):
    report = analyze(write_export(path, *rounds), bundle=path.parent.with_name("t.zip"))
    assert verdict(report) == (
        "faulty",
        60,
        [("unrecorded", "error", list(lossy) if isinstance(lossy, tuple) else [lossy], kernel)],
    )
    assert evidence in report.finding_list[0].message
    assert "CUPTI" not in report.finding_list[0].message
    assert gist(analyze(path.parent.with_name("t.zip"))) == gist(report)


def test_grid_ids_show_what_every_round_lost(path):
    assert verdict(analyze(write_export(path, *["a _b c"] * 3)))[:2] == ("faulty", None)
    at_the_edge = analyze(write_export(path.with_name("edge.sqlite"), *["_a b c"] * 3))
    assert verdict(at_the_edge) == ("doubtful", 50, [("dropped", "warning", [], None)])


@pytest.mark.parametrize(
    ("message", "status"),
    [("CUPTI dropped 3 records of /home/hushhush", "doubtful"), ("No CUDA events collected.", "sound")],
)
def test_its_own_messages_cast_a_doubt_and_nothing_private_is_passed_on(path, tmp_path, message, status):
    report = analyze(write_export(path, "a", "a", message=message), bundle=tmp_path / "t.zip")
    assert [each.benchmarks[0].status for each in (report, analyze(tmp_path / "t.zip"))] == [status] * 2
    assert "hushhush" not in render(report, "json")


def test_a_whole_replay_is_a_span_and_no_log_is_held_against_it(path):
    write_export(path, *["[a,b] c"] * 2, has_nodes=False)
    (path.parent / "run.log").write_text("".join(f"launching kernels, {name}\n" for name in "abcabc"))
    report = analyze(path.parent)
    assert verdict(report) == ("sound", 61, [])
    assert "--cuda-graph-trace=node" in render(report, width=200)


def test_processes_are_kept_apart(path):
    with exporting(path) as export:
        add_process(export, ["a b", "a ?b"], pid=9)
        add_process(export, ["c", "c"], pid=8)
    assert [(each.rank, each.status, each.time_ns) for each in analyze(path).benchmarks] == [
        (0, "sound", 30_000),
        (1, "faulty", 30_000),
    ]


def test_a_flush_loop_is_cut(path):
    write_export(path, "FillFunctor<int>:80 a " * 4)
    with closing(sqlite3.connect(path)) as database:
        database.execute("DROP TABLE NVTX_EVENTS")
    assert microseconds(analyze(path).benchmarks[0]) == [10] * 4


def test_numbered_reports_are_runs_of_their_own_wherever_they_lie(path, tmp_path):
    write_export(path, "a", "a")
    second = write_export(tmp_path / "second", "a:15", "a:15")
    (path.parent / "report2.db.gz").write_bytes(gzip.compress(second.read_bytes()))
    (path.parent / "report1.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    write_rounds(path.parent / "kineto", "b", "b")
    for given in (path.parent, *(shutil.make_archive(tmp_path / "all", kind, path.parent) for kind in ("zip", "tar"))):
        report = analyze(given)
        assert {each.name: each.time_ns for each in report.benchmarks} == {
            "kineto": 20_000,
            "report1": 10_000,
            "report2": 15_000,
        }
        assert [each.path for each in report.skipped] == ["report1.nsys-rep"]


def run_sql(script):
    def change(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)

    return change


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "cut short or corrupt"),
        (run_sql("DROP TABLE META_DATA_EXPORT"), "never finished"),
        (run_sql("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = 'x'"), "corrupt"),
        (run_sql("DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL; DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME"), "--trace=cuda"),
    ],
)
def test_a_damaged_database_is_a_finding_and_stops_nothing(path, damage, said):
    damage(write_export(path, "a", "a"))
    write_export(path.with_name("sound.sqlite"), "a", "a")
    report = analyze(path.parent)
    assert [each.status for each in report.benchmarks] == ["faulty", "sound"]
    assert said in report.finding_list[0].message


def test_a_foreign_database_is_skipped(tmp_path):
    run_sql("CREATE TABLE coverage (line)")(write_rounds(tmp_path, "a", "a") / ".coverage")
    report = analyze(tmp_path)
    assert (report.ok, report.skipped[0].reason) == (True, "an SQLite database that Nsight Systems did not write")


def test_a_report_is_exported_by_nsys_or_the_command_is_given(path, tmp_path, monkeypatch):
    report = tmp_path / "in/my run.nsys-rep"
    report.parent.mkdir()
    report.write_bytes(b"NVIDIA Tegra Profiler Report")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(TracepipeError, match=r"nsys export --type sqlite --output 'my run\.sqlite' 'my run\.nsys-rep'"):
        analyze(report)
    (nsys := tmp_path / "bin/nsys").parent.mkdir()
    nsys.write_text(f"#!{sys.executable}\nimport shutil, sys\nshutil.copy({str(path)!r}, sys.argv[5])\n")
    nsys.chmod(0o755)
    failed = tracepipe_command("analyze", report)
    assert (failed.returncode, "nsys could not export it" in " ".join(failed.stdout.split())) == (1, True)
    write_export(path, "a", "a")
    assert (verdict(analyze(report)), os.listdir(report.parent)) == (("sound", 10, []), [report.name])


def test_real_recordings_are_sound():
    """In the first, nsys says that it may have missed events. In the second, copies use up grid ids."""
    report = analyze(Path(__file__).with_name("recordings"))
    assert [(each.status, len(each.rounds)) for each in report.benchmarks] == [("sound", 21), ("sound", 5)]
    assert "Memcpy HtoD (Pageable -> Device)" in [each.name for each in report.benchmarks[1].kernels]


def test_a_copy_accounts_for_one_grid_id_and_no_more(path):
    assert verdict(analyze(write_export(path, *["a ~copy _b c"] * 2)))[0] == "sound"
    assert verdict(analyze(write_export(path.with_name("more.sqlite"), *["a ~copy _b _b c"] * 2)))[0] == "faulty"


@pytest.mark.parametrize(
    ("script", "status", "time", "findings"),
    [
        (f"UPDATE NVTX_EVENTS SET globalTid = {global_id(3)}", "sound", 30, []),
        ("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET globalPid = NULL", "sound", 30, []),
        ("UPDATE NVTX_EVENTS SET end = NULL WHERE rowid = 3", "sound", 30, ["unfinished"]),
        ("UPDATE NVTX_EVENTS SET end = NULL", "doubtful", 90, ["unfinished"]),
    ],
    ids=["a parent marks the rounds", "no pid", "the last range is open", "all are open"],
)
def test_odd_ranges_and_rows(path, script, status, time, findings):
    run_sql(script)(write_export(path, *["a b"] * 3))
    assert verdict(analyze(path)) == (status, time, [(kind, "warning", [], None) for kind in findings])


def test_a_process_that_lost_everything_is_still_a_rank(path):
    with exporting(path) as export:
        add_process(export, ["a", "a"], pid=8)
        add_process(export, ["", ""], pid=9)
        export.add("DIAGNOSTIC_EVENT", [("Not all CUDA events might have been collected.", global_id(9))])
    assert [each.status for each in analyze(path).benchmarks] == ["sound", "faulty"]


def test_a_stale_export_an_unused_marker_and_unlike_modes_are_named(path, tmp_path):
    write_export(path, *["[a,b]"] * 4)
    assert "matches no range" in analyze(path, round_marker="nothing").finding_list[0].message
    whole = write_export(tmp_path / "whole.sqlite", *["[a,b]"] * 4, has_nodes=False)
    assert "only one side recorded the nodes" in compare(path, whole).comparisons[0].reason
    path.with_suffix(".nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report")
    os.utime(path, (0, 0))
    assert verdict(analyze(path.parent))[0] == "doubtful"
