"""CI folders as they are: variants, leftovers, copies, links, nested archives and other tools' files."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import tarfile
import zipfile

import pytest
from builders import event, events, gist, verdict, write_rounds, write_trace

from tracepipe import TracepipeError, analyze, render

SOUND = "sound", 30, []


def times(report):
    return {each.name: each.time_ns and each.time_ns / 1000 for each in report.benchmarks}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a:400/8", "a:200/4"], {"m_0": 400, "m_1": 200}),
        (["a@x", "a@y"], {"m_0": 10, "m_1": 10}),
        (["a", "b", "c"], {"m_0": 10, "m_1": 20, "m_2": 30}),
        (["a b", "a ?b"], {"m": 30}),
        (["a b", "a"], {"m": 30}),
        (["?a b", "a ?b"], {"m": None}),
        (["a b", ""], {"m": 30}),
        (["a@x", "a@x", "a@x b@y"], {"m": 10}),
    ],
    ids=["grids", "operators", "kernels", "a loss", "with its call", "two losses", "an empty file", "steps that vary"],
)
def test_bare_numbers_are_rounds_only_of_the_same_work(tmp_path, files, expected):
    for number, launches in enumerate(files):
        write_trace(tmp_path / f"m_{number}.json", events(launches, start=100_000 * (number + 1)))
    assert times(analyze(tmp_path)) == expected


def test_variants_may_be_recorded_in_any_order_and_bundled(tmp_path):
    write_trace(tmp_path / "run/m_1.json", events("a ?b", start=900_000))
    write_trace(tmp_path / "run/m_2.json", events("c"))
    report = analyze(tmp_path / "run", bundle=tmp_path / "t.zip")
    assert times(report) == {"m_1": None, "m_2": 30}
    assert gist(analyze(tmp_path / "t.zip")) == gist(report)


def test_a_short_run_over_a_long_one_gives_the_new_time(tmp_path):
    write_rounds(tmp_path, *["a"] * 10)
    write_rounds(tmp_path, *["a:30"] * 3, first_session=50)
    report = analyze(tmp_path)
    assert verdict(report) == ("sound", 30, [("set_aside", "warning", [], None)])
    assert [each.path for each in report.skipped] == [f"round_{number}.json" for number in range(3, 10)]


def test_one_round_that_was_recorded_again_sets_none_aside(tmp_path):
    write_rounds(tmp_path, *["a b"] * 4)
    write_trace(tmp_path / "round_2.json", events("a b", start=9_000_000))
    assert (verdict(analyze(tmp_path)), len(analyze(tmp_path).benchmarks[0].rounds)) == (SOUND, 4)


def test_a_bundle_ignores_kernels_of_its_own_benchmarks_only_and_says_so(tmp_path):
    analyze(write_rounds(tmp_path / "old", "a b", "a b"), ignore="b", bundle=tmp_path / "old.zip")
    report = analyze([write_rounds(tmp_path / "new", "a b", "a b"), tmp_path / "old.zip"])
    assert [(each.time_ns, each.ignored) for each in report.benchmarks] == [(30_000, {}), (10_000, {"b": 20_000})]
    assert report.options.ignore == ()
    for format_ in ("text", "markdown", "html", "junit"):
        assert "ignored: b (20.0 us)" in render(report, format_)


@pytest.mark.parametrize(
    ("suffix", "compress"), [(".xz", lzma.compress), (".bz2", bz2.compress), (".GZ", gzip.compress)]
)
def test_compressed_rounds_and_logs(tmp_path, suffix, compress):
    for path in list(write_rounds(tmp_path, "a b", "a b", log="a b c " * 2).iterdir()):
        path.with_name(path.name + suffix).write_bytes(compress(path.read_bytes()))
        path.unlink()
    assert gist(analyze(tmp_path)) == [("no_launch", "error", [0, 1], "c")]


@pytest.mark.parametrize("name", ["round_2.json.lz4", "run.log.7z", "round_2.json"])
def test_a_round_or_log_that_cannot_be_read_is_a_finding(tmp_path, name):
    (write_rounds(tmp_path, "a b", "a b") / name).write_text('{"error": "no space left"}')
    (finding,) = analyze(tmp_path).finding_list
    assert (finding.kind, finding.severity, name in finding.message) == ("damaged", "error", True)


@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_a_link_in_an_archive_leads_to_its_member(tmp_path, kind):
    write_rounds(tmp_path / "run/x", "a b", "a b")
    (tmp_path / "run/logs").mkdir()
    (tmp_path / "run/logs/out.txt").write_text("launching kernels, a\nlaunching kernels, b\nlaunching kernels, c\n" * 2)
    links = {"x/run.log": "../logs/out.txt", "x/secret.log": "/etc/hostname"}
    archive = shutil.make_archive(tmp_path / "artifact", kind, tmp_path / "run")
    with zipfile.ZipFile(archive, "a") if kind == "zip" else tarfile.open(archive, "a") as opened:
        for name, target in links.items():
            if kind == "zip":
                (info := zipfile.ZipInfo(name)).external_attr = 0o120777 << 16
                opened.writestr(info, target)
            else:
                info = tarfile.TarInfo(name)
                info.type, info.linkname = tarfile.SYMTYPE, target
                opened.addfile(info)
    assert gist(analyze(archive)) == [("no_launch", "error", [0, 1], "c"), ("damaged", "warning", [], None)]


def test_copies_count_once(tmp_path):
    data = (write_rounds(tmp_path, "a b", "a b") / "round_1.json").read_bytes()
    copies = ["round_1 (1).json", "round_1 - Copy.json", "round_1 copy.json", "round_1.json.bak", "round_1.json~"]
    for name in copies:
        (tmp_path / name).write_bytes(data)
    (tmp_path / "round_1.json.GZ").write_bytes(gzip.compress(data))
    report = analyze(tmp_path)
    assert (verdict(report), len(report.benchmarks[0].rounds), len(report.skipped)) == (SOUND, 2, 6)


def test_a_second_download_of_another_trace_is_no_copy(tmp_path):
    write_trace(tmp_path / "trace.json", events("a"))
    write_trace(tmp_path / "trace (1).json", events("b"))
    assert times(analyze(tmp_path)) == {"trace": 10, "trace (1)": 20}


FOREIGN = {
    "eval_step_100.json": (json.dumps({"scores": [0.5] * 4_000_000}), "JSON that is not a trace"),
    "loss_step_1.json": ('{"loss": 1}\n{"loss": 2}\n', "JSON that is not a trace"),
    "vm.trace.json": (json.dumps([{"ph": "M", "args": {"name": "/host:CPU"}}, {"ph": "X"}]), "JAX"),
    "trace_view.json": (json.dumps([event("cpu_op", "aten::mm", 1, 1), event("async_npu", "x", 1, 1)]), "Ascend"),
    "old_trace.json": (json.dumps([{"ph": "X", "name": "mm", "pid": "CPU functions"}]), "before Kineto"),
    "build_trace.json": (json.dumps([{"ph": "X", "name": "link", "cat": "ninja"}]), "did not write"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_tools_file_is_skipped_for_what_it_is(tmp_path, name):
    text, reason = FOREIGN[name]
    (write_rounds(tmp_path, "a b", "a b") / name).write_text(text)
    report = analyze(tmp_path)
    assert (verdict(report), reason in report.skipped[0].reason) == (SOUND, True)


def test_links_that_lead_nowhere_and_a_closed_folder_are_listed(tmp_path, monkeypatch):
    write_rounds(tmp_path, "a b", "a b")
    for name, target in {"latest_trace.json": "gone", "loop": "loop", "up": "."}.items():
        (tmp_path / name).symlink_to(target)
    (tmp_path / "private").mkdir()
    scandir = os.scandir
    # Permissions do not stop root, as whom CI may run.
    monkeypatch.setattr(os, "scandir", lambda path: scandir(f"{path}/loop" if path.endswith("private") else path))
    report = analyze(tmp_path)
    assert (verdict(report), [each.path for each in report.skipped]) == (
        SOUND,
        ["latest_trace.json", "loop", "private", "up"],
    )


@pytest.mark.parametrize(
    ("front_end", "rank", "is_ok"), [("h_4.async_llm", None, True), ("h_4", None, True), ("h_4", 2, False)]
)
def test_a_front_end_needs_no_device_but_a_rank_does(tmp_path, front_end, rank, is_ok):
    for number in (0, 1):
        name = f"dp0_pp0_tp{number}_rank{number}.1780000000123.pt.trace.json"
        write_trace(tmp_path / name, events("a"), distributedInfo={"rank": number, "world_size": 2})
    write_trace(tmp_path / f"{front_end}.1780000000123.pt.trace.json", events("@x"), distributedInfo={"rank": rank})
    report = analyze(tmp_path)
    assert (report.ok, len(report.skipped), len({each.name for each in report.benchmarks})) == (is_ok, is_ok, 1)


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def test_archives_in_an_archive(tmp_path):
    write_rounds(tmp_path / "run/x", "a b", "a b")
    inner = {
        kind: (tmp_path / shutil.make_archive(tmp_path / "in", kind, tmp_path / "run")).read_bytes()
        for kind in ("zip", "gztar")
    }
    several = {
        "a100.zip": inner["zip"],
        "h100.tar.gz": inner["gztar"],
        "config.json": "{}",
        "cut.zip": inner["zip"][:99],
    }
    report = analyze(zipped(tmp_path / "all.zip", several))
    assert (times(report), gist(report)) == ({"a100/x": 30, "h100/x": 30}, [("damaged", "error", [], None)])
    by_macos = zipped(tmp_path / "mac.zip", {"run.tgz": inner["gztar"], "__MACOSX/._run.tgz": b"\0\5"})
    assert times(analyze(by_macos)) == {"x": 30}


def test_archives_are_opened_only_so_deep(tmp_path):
    data = (tmp_path / shutil.make_archive(tmp_path / "in", "zip", write_rounds(tmp_path / "x", "a"))).read_bytes()
    for _ in range(5):
        data = zipped(tmp_path / "deep.zip", {"deep.zip": data}).read_bytes()
    with pytest.raises(TracepipeError, match="an archive; give it as a PATH"):
        analyze(tmp_path / "deep.zip")


@pytest.mark.parametrize("names", [[f"round_{n}.json.gz" for n in range(3)], [f"round_{n}.json" for n in (1, 2, 3)]])
def test_a_later_run_under_other_names_gives_the_new_time(tmp_path, names):
    write_rounds(tmp_path, *["a"] * 10)
    for number, name in enumerate(names):
        write_trace(tmp_path / name, events("a:30", start=9_000_000 + 100_000 * number))
    assert times(analyze(tmp_path)) == {tmp_path.name: 30}


@pytest.mark.parametrize("start", ["\n\x08", "\0\0\0\n", '{"fullname": "x"}\n', '[{"name": "x", "cat": "y"}]\n'])
def test_a_log_may_start_with_anything_and_have_an_empty_twin(tmp_path, start):
    log = write_rounds(tmp_path, "a b", "a b", log="a b c " * 2) / "run.log"
    (tmp_path / "run.log.gz").write_bytes(gzip.compress((start + "\n" + log.read_text()).encode()))
    log.write_text("")
    assert gist(analyze(tmp_path)) == [("no_launch", "error", [0, 1], "c")]


def test_leftovers_and_empty_files_are_no_benchmarks(tmp_path):
    data = (write_rounds(tmp_path, "a b", "a b") / "round_1.json").read_bytes()
    for name, content in {
        "round_7.json.bak": data,
        "round_1.json.1": data,
        "config_1.json": b"",
        "stacktrace.json": b"",
    }.items():
        (tmp_path / name).write_bytes(content)
    assert verdict(analyze(tmp_path)) == SOUND


def test_archives_at_different_depths_are_all_read(tmp_path):
    inner = (tmp_path / shutil.make_archive(tmp_path / "in", "zip", write_rounds(tmp_path / "x", "a"))).read_bytes()
    wrapped = zipped(tmp_path / "y.zip", {"z.zip": inner}).read_bytes()
    assert times(analyze(zipped(tmp_path / "all.zip", {"x.zip": inner, "y.zip": wrapped}))) == {"x": 10, "y/z": 10}
