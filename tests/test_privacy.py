"""A secret is planted wherever users' inputs may hold one, and must reach no output."""

import json
import shutil
import sys
import tarfile
import zipfile

import pytest
from builders import events, tracepipe_command, write_rounds, write_trace
from msgspec.structs import replace

from tracepipe import TracepipeError, analyze, compare, history, render

SECRET = "hushhush"
TIME = "1700000000000"


def everything_from(tmp_path, *arguments):
    """Its exit code and all that `analyze` prints or writes, the names of a bundle's members included."""
    out, bundle = tmp_path / "out", tmp_path / "out.zip"
    result = tracepipe_command("analyze", *arguments, "--out", out, "--bundle", bundle)
    texts = [result.stdout, result.stderr, *(path.read_text() for path in out.glob("*"))]
    if bundle.exists():
        with zipfile.ZipFile(bundle) as archive:
            texts += [name + archive.read(name).decode() for name in archive.namelist()]
    return result.returncode, "\n".join(texts)


@pytest.fixture
def served(tmp_path, start, free_port):
    """The address of a server on loopback that has a faulty run as a zip, and as its files."""
    run = write_rounds(tmp_path / "www/my run", "a b", "a ?b", log="a b a b")
    shutil.copy(shutil.make_archive(run, "zip", run), tmp_path / "www/download")
    start(sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path / "www", free_port, port=free_port)
    return f"http://{SECRET}:{SECRET}@127.0.0.1:{free_port}"


@pytest.mark.parametrize(
    ("paths", "code", "said"),
    [
        ([f"my%20run.zip?sig={SECRET}/x"], 1, "in my run"),
        ([f"download?sig={SECRET}"], 1, "in download"),
        (["my%20run/"], 1, "in my run"),
        ([f"my%20run.zip?a={SECRET}", f"my%20run.zip?b={SECRET}"], 1, "my run.zip (2)"),
        ([f"my%20run/round_1.json?a={SECRET}", f"--log=URL/my%20run/run.log?a={SECRET}"], 1, "run.log"),
        ([f"absent.zip?sig={SECRET}"], 2, "absent.zip does not exist"),
        ([f"my%20run/run.log?sig={SECRET}"], 2, "no trace found"),
    ],
)
def test_a_urls_credentials(tmp_path, served, paths, code, said):
    arguments = [each.replace("URL", served) if "URL" in each else f"{served}/{each}" for each in paths]
    exit_code, text = everything_from(tmp_path, *arguments)
    assert (exit_code, said in text, SECRET in text) == (code, True, False)


@pytest.mark.parametrize(
    "arguments",
    [
        ["analyze", f"nothing://{SECRET}:{SECRET}/x@host/run?{SECRET}"],
        ["report", "report.json", f"https://{SECRET}@host/run?{SECRET}"],
        ["analyze", ".", "--format", f"https://host/run?{SECRET}"],
    ],
)
def test_a_url_in_a_message_of_wrong_usage(arguments):
    result = tracepipe_command(*arguments)
    assert (result.returncode, "host/run" in result.stderr, SECRET in result.stderr) == (2, True, False)


def test_a_missing_package_is_named(monkeypatch):
    import fsspec

    def without_aiohttp(url):
        raise ImportError

    monkeypatch.setattr(fsspec, "url_to_fs", without_aiohttp)
    with pytest.raises(TracepipeError, match="need aiohttp"):
        analyze("https://127.0.0.1/run.zip")


@pytest.mark.parametrize(
    ("places", "names"),
    [
        ([f"/home/{SECRET}/work/traces/x", f"/home/{SECRET}/work/traces/y"], ["traces/x", "traces/y"]),
        ([f"scratch/{SECRET}/x"], ["x"]),
        ([f"scratch/{SECRET}/x", f"scratch/{SECRET}/y"], ["x", "y"]),
        ([f"Users/{SECRET}"], ["artifact"]),
        ([f"home/{SECRET}/x", f"home/{SECRET}2/x"], ["~/x", "~/x (2)"]),
    ],
)
def test_a_tar_of_an_absolute_path(tmp_path, places, names):
    with tarfile.open(tmp_path / "artifact.tar", "w") as tar:
        for place in places:
            tar.add(write_rounds(tmp_path / "run", "a b", "a ?b", log="a b a b"), place)
    assert SECRET not in everything_from(tmp_path, tmp_path / "artifact.tar")[1]
    assert [each.name for each in analyze(tmp_path / "artifact.tar").benchmarks] == names


def test_home_folders_that_tell_inputs_apart(tmp_path):
    paths = [write_rounds(tmp_path / f"home/{SECRET}{number}/traces", "a") for number in (1, 2)]
    assert SECRET not in everything_from(tmp_path, *paths)[1]


def test_paths_in_parameters(tmp_path):
    for number, path in enumerate([f"/data/{SECRET}/a.bin", f"/data/{SECRET}/b.bin", f"C:\\Users\\{SECRET}\\b.bin"]):
        folder = write_rounds(tmp_path / f"run/test_x_data_{SECRET}-0123abc{number}", "a b", "a ?b")
        (folder / "round_2.json").write_text("{")
        params = {"file": path, "store": f"s3://{SECRET}:{SECRET}@bucket/key"}
        manifest = {"tracepipe_manifest": 1, "name": f"t.py::test_x[8-{path}]", "params": params}
        (folder / "manifest.json").write_text(json.dumps(manifest))
    assert SECRET not in everything_from(tmp_path, tmp_path / "run")[1]
    names = [each.name for each in analyze(tmp_path / "run").benchmarks]
    assert names == ["t.py::test_x[8-a.bin]", "t.py::test_x[8-b.bin]", "t.py::test_x[8-b.bin] (2)"]


HOSTS = {
    "worker": "{}." + TIME + ".pt.trace.json",
    "worker and pid": "{}_77." + TIME + ".pt.trace.json",
    "time": "{}." + TIME + ".trace.json",
    "pid and time": "{}_77." + TIME + ".trace.json",
    "pid and round": "{}_123_round_0.json",
    "a round pid that the trace confirms": "{}_4000_round_0.json",
}


def write_hosts(folder, pattern):
    for host in (f"{SECRET}.example.org", f"gpu-{SECRET}"):
        write_trace(folder / pattern.format(host), [each | {"pid": 4000} for each in events("a ?b")])
    return folder


@pytest.mark.parametrize("pattern", HOSTS.values(), ids=HOSTS)
def test_host_names(tmp_path, pattern):
    run = write_hosts(tmp_path / "run", pattern)
    (run / pattern.format(f"{SECRET}3")).write_text("{")
    for name in (
        f"{SECRET}7_5.{TIME}.pt.trace.json.tmp",
        f"events.out.tfevents.1700000000.{SECRET}9.1.0",
        f"dedicated_log_triton_trace_{SECRET}8_.ndjson",
    ):
        (run / name).write_text("nothing")
    if "4000" in pattern:  # nothing could confirm the pid of the broken file
        (run / pattern.format(f"{SECRET}3")).unlink()
    code, text = everything_from(tmp_path, run)
    assert (code, SECRET in text) == (1, False)
    assert len({each.name for each in analyze(run).benchmarks}) == len(list(run.glob("*.json*")))


@pytest.mark.parametrize(
    "name",
    [
        "gemm_1023_round_0.json",
        "mine_1024_round_0.json",
        f"eager.{TIME}.pt.trace.json",
        f"flash_mla.{TIME}.pt.trace.json",
    ],
)
def test_a_benchmarks_name_is_not_taken_for_a_hosts(tmp_path, name):
    write_trace(tmp_path / name, events("a"))
    assert name.startswith(analyze(tmp_path).benchmarks[0].name)


def test_a_report_with_the_real_names_still_pairs_and_leaks_no_further(tmp_path):
    pattern, hosts = HOSTS["worker"], (f"{SECRET}.example.org", f"gpu-{SECRET}")
    new = analyze(write_hosts(tmp_path, pattern))
    old = replace(
        new,
        benchmarks=[replace(each, name=host) for each, host in zip(new.benchmarks, hosts, strict=True)],
        traces=[replace(each, path=pattern.format(host)) for each, host in zip(new.traces, hosts, strict=True)],
        finding_list=[],
    )
    comparison, followed = compare(old, new), history([old, new])
    assert (len(comparison.comparisons), len(followed.series)) == (2, 2)
    assert SECRET not in render(comparison, "json") + render(followed, "json")
