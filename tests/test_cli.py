"""The command, end to end, on the real recordings."""

import json
import os
import subprocess
import sys

import pytest
from builders import LOST_KERNEL, ROPE, SAMPLES, tracepipe_command, write_rounds


def test_the_dropped_kernel_is_found():
    result = tracepipe_command("analyze", ROPE, "--format", "json")
    report = json.loads(result.stdout)
    (finding,) = report["findings"]
    (faulty,) = [each for each in report["benchmarks"] if each["status"] == "faulty"]
    assert (result.returncode, result.stderr) == (1, "")
    assert (finding["cause"], finding["rounds"]) == ("unrecorded", list(range(1, 11)))
    assert LOST_KERNEL in finding["kernel"]
    assert (round(faulty["time_ns"] / 1000), round(faulty["published_ns"] / 1000)) == (353, 305)
    assert all(each["corrected_ns"] == pytest.approx(faulty["time_ns"], rel=0.005) for each in faulty["rounds"])


def test_the_readme_shows_the_demos_real_output():
    result = tracepipe_command("analyze", SAMPLES.name, cwd=SAMPLES.parent, env=os.environ | {"COLUMNS": "80"})
    assert (result.returncode, result.stderr, result.stdout[:4]) == (1, "", "FAIL")
    assert result.stdout in (SAMPLES.parent / "README.md").read_text()


@pytest.mark.parametrize(
    ("rounds", "codes"), [(["a b"] * 3, [0, 0, 0]), (["a b", "a b", "a"], [0, 1, 0]), (["a b", "a ?b"], [1, 1, 0])]
)
def test_exit_codes(tmp_path, rounds, codes):
    write_rounds(tmp_path, *rounds)
    levels = [[], ["--fail-on", "warning"], ["--fail-on", "never"]]
    assert [tracepipe_command("analyze", tmp_path, *level).returncode for level in levels] == codes
    assert len(list(tmp_path.iterdir())) == len(rounds)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "absent"], "absent does not exist"),
        (["analyze", "."], "no trace found"),
        (["analyze", ROPE, "--format", "yaml"], "--format"),
        (["analyze", ROPE, "--ignore", "("], "not a regular expression"),
        (["analyze", ROPE, "--jobs", "0"], "at least 1"),
        (["analyze", ROPE, "--log", "absent"], "absent does not exist"),
        (["analyze", ROPE, "--out", SAMPLES / "README.md"], "is not a folder"),
        (["analyze", ROPE, "--bundle", "x.tar"], ".zip"),
        (["analyse"], "No such command"),
        (["report", ROPE / "benchmark.json"], "is not a report"),
        (["compare", ROPE], "BASE... NEW"),
        (["compare", ROPE, ROPE, "--threshold", "much"], "not a percentage"),
    ],
)
def test_wrong_usage_gets_one_line(tmp_path, arguments, message):
    result = tracepipe_command(*arguments, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert message in line


def on_a_terminal(*arguments, **environment):
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    command = [sys.executable, "-m", "tracepipe", *arguments]
    result = subprocess.run(command, stdout=writer, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment)
    assert result.returncode == 1
    with open(reader, "rb", buffering=0) as screen, open(writer):
        return screen.read(4096)


def test_colour_is_for_a_terminal_that_wants_it():
    assert on_a_terminal("analyze", ROPE).startswith(b"\x1b[1;31mFAIL")
    plain = on_a_terminal("analyze", ROPE, NO_COLOR="1")
    assert plain.startswith(b"FAIL")
    assert b"\x1b" not in plain


@pytest.mark.parametrize(
    ("arguments", "heavy"), [(["--help"], {"numpy", "msgspec"}), (["analyze", ROPE], {"jinja2", "fsspec"})]
)
def test_only_what_is_needed_is_imported(arguments, heavy):
    result = tracepipe_command(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.stdout.startswith(("Usage", "FAIL"))
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in modules
    assert not modules & (heavy | {"torch", "polars"})
