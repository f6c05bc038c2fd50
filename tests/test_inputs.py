"""Files as users really save them, archives, and the limits."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import sys
import tarfile

import pytest
from builders import ROPE, gist, tracepipe_command, write_rounds

from tracepipe import TracepipeError, analyze

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LOST = [("unrecorded", "error", [1], "b")]
SAVINGS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: b"\n\n" + data.replace(b"\n", b"\n\n"),
    "stray spaces": lambda data: b" " + data.replace(b"\n", b" \t\n  "),
    "no last line end": bytes.rstrip,
    "gzip": gzip.compress,
    "zstd": zstd.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
}


@pytest.fixture
def run(tmp_path):
    (tmp_path / "expected.txt").write_text("a\nb\nc\n")
    return write_rounds(tmp_path / "run", "a b c", "a ?b c", log="a b c " * 2)


def resave(path, change):
    path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize("change", SAVINGS.values(), ids=SAVINGS)
def test_another_way_of_saving_gives_the_same_report(run, change):
    expected = run.parent / "expected.txt"
    clean = analyze(run), analyze(run, expect=expected)
    for path in [*run.iterdir(), expected]:
        resave(path, change)
    assert (analyze(run), analyze(run, expect=expected)) == clean
    assert gist(clean[0]) == LOST


@pytest.mark.parametrize("name", ["round_0.json", "run.log"])
def test_utf_16_is_named_as_the_cause(run, name):
    resave(run / name, lambda data: data.decode().encode("utf-16"))
    (damage,) = [each for each in analyze(run).finding_list if each.kind == "damaged"]
    assert f"{name}: it is UTF-16 text" in damage.message


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: gzip.compress(data)[:-9],
        lambda data: gzip.compress(data)[:-8] + bytes(8),
        lambda data: zstd.compress(data)[:-3],
    ],
    ids=["cut", "empty", "cut gzip", "bad checksum", "cut zstd"],
)
def test_an_unreadable_round_is_never_a_loss_by_the_profiler(tmp_path, change):
    write_rounds(tmp_path, "a b c", "a b c", log="a b c " * 2)
    resave(tmp_path / "round_1.json", change)
    report = analyze(tmp_path)
    assert (gist(report), report.benchmarks[0].time_ns) == ([("damaged", "error", [1], None)], 60_000)
    assert report.finding_list[0].message.startswith("round_1.json")


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar", "bztar"])
def test_an_archive_is_read_as_its_folder(tmp_path, kind):
    report, plain = analyze(shutil.make_archive(tmp_path / "artifact", kind, ROPE)), analyze(ROPE)
    assert (report.benchmarks, report.finding_list) == (plain.benchmarks, plain.finding_list)


def test_nothing_is_written_to_a_path_that_an_archive_names(tmp_path, run):
    with tarfile.open(tmp_path / "odd.tar.gz", "w:gz") as tar:
        for name in ("../escaped/round_0.json", str(tmp_path / "absolute/round_0.json")):
            data = (run / "round_0.json").read_bytes()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    assert len(analyze(tmp_path / "odd.tar.gz").benchmarks) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["expected.txt", "odd.tar.gz", "run"]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_cut_archive_is_refused(tmp_path, run, kind):
    archive = tmp_path / shutil.make_archive(tmp_path / "artifact", kind, run)
    resave(archive, lambda data: data[:-40])
    with pytest.raises(TracepipeError, match="cannot read the archive"):
        analyze(archive)


@pytest.mark.parametrize(
    ("name", "head", "what"),
    [
        ("run.ncu-rep", b"NVR\0", "Nsight"),
        ("run.pftrace", b"\n\x12\x08\x01\x10\x00", "Perfetto"),
    ],
)
def test_another_profilers_file_is_named(tmp_path, name, head, what):
    (tmp_path / name).write_bytes(head)
    with pytest.raises(TracepipeError, match=f"{what}.*export_chrome_trace"):
        analyze(tmp_path / name)


def limited(path, *options):
    """Analyses under a cap of 1 GB of memory and a minute of CPU time."""
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    result = tracepipe_command("analyze", path, "--format", "json", *options, preexec_fn=cap)
    return " ".join(each["message"] for each in json.loads(result.stdout)["findings"])


def bomb(head, filler, megabytes):
    return zstd.compress(head) + zstd.compress(filler * ((1 << 20) // len(filler))) * megabytes


def test_an_endless_event_is_refused(run):
    (run / "round_2.json.zst").write_bytes(bomb(b'{"traceEvents": [{"ph": "X", "name": "', b"x", 4000))
    assert "longer than the limit of 16 MB" in limited(run)


def test_an_endless_line_is_refused(run):
    (run / "huge.log.zst").write_bytes(bomb(b"x", b"x", 4000))
    assert "line 1 is longer than the limit of 64 MB" in limited(run)


def test_endless_expansion_is_refused(run):
    filler = b'{"ph": "i", "junk": "' + b"x" * 1000 + b'"},'
    (run / "round_2.json.zst").write_bytes(bomb(b'{"traceEvents": [', filler, 4000))
    assert "expands past the limit of 512 MB" in limited(run)
