"""The command with broken streams, crashes and signals. None of them may look like a verdict."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from builders import ROPE, SAMPLES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX signals")

SOUND = ["analyze", SAMPLES / "attention_compiled"]
PRINTING = [SOUND, [*SOUND, "--format", "html"], ["--help"], ["--version"]]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def command(*arguments, prelude=""):
    """The command line of a tracepipe that runs `prelude` first."""
    script = f"import os, signal, sys, time\n{prelude}\nfrom tracepipe.cli import main\nmain()"
    return [sys.executable, "-c", script, *map(str, arguments)]


def run(*arguments, redirection="", prelude="", **options):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    return subprocess.run([*shell, *command(*arguments, prelude=prelude)], timeout=60, **PIPES | options)


def on_import(module, statement):
    return (
        "def hook(event, details):\n"
        f"    if event == 'import' and details[0] == {module!r}: {statement}\n"
        "sys.addaudithook(hook)"
    )


@pytest.mark.parametrize("arguments", PRINTING)
@pytest.mark.parametrize(("redirection", "why"), [(">/dev/full", "No space left on device"), (">&-", "it is closed")])
def test_lost_output_is_one_line(arguments, redirection, why):
    result = run(*arguments, redirection=redirection)
    assert (result.returncode, result.stderr) == (2, f"tracepipe: cannot write to stdout: {why}\n")


@pytest.mark.parametrize(("arguments", "code"), [(SOUND, 0), (["analyze", ROPE], 1), (["--help"], 0)])
def test_a_closed_pipe_does_not_change_the_verdict(arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    result = run(*arguments, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (code, "")


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_a_broken_stderr_changes_nothing_else(redirection):
    sound, wrong = run(*SOUND, redirection=redirection), run("analyse", redirection=redirection)
    assert (sound.returncode, sound.stdout) == (0, run(*SOUND).stdout)
    assert (wrong.returncode, wrong.stdout) == (2, "")


@pytest.mark.parametrize("module", ["typer", "numpy"])
@pytest.mark.parametrize("error", ["ImportError()", "EOFError()", "BrokenPipeError(32, '')", "SystemExit(1)"])
def test_a_crash_is_no_verdict(module, error):
    result = run(*SOUND, prelude=on_import(module, f"raise {error}"))
    assert (result.returncode, result.stdout) == (2, "")
    assert error.partition("(")[0] in result.stderr


@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_during_the_imports(module):
    result = run(*SOUND, prelude=on_import(module, "signal.raise_signal(signal.SIGINT)"))
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_a_signal_that_arrives_in_a_finalizer_still_stops_the_command():
    doomed = "class Doomed:\n    def __del__(self): signal.raise_signal(signal.SIGTERM)\n"
    result = run(*SOUND, prelude=doomed + on_import("numpy", "Doomed(); time.sleep(600)"))
    assert (result.returncode, result.stdout, result.stderr) == (143, "", "")


def test_nohup_is_respected():
    ignoring = "signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
    assert run(*SOUND, prelude=ignoring + on_import("numpy", "signal.raise_signal(signal.SIGHUP)")).returncode == 0


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_leaves_no_unpacked_files_or_drafts(tmp_path, name, code):
    """The signal comes as the first draft is to be renamed, and again with each file that is removed after that."""
    archive = shutil.make_archive(tmp_path / "traces", "tar", ROPE)
    scratch, out = tmp_path / "scratch", tmp_path / "out"
    scratch.mkdir()
    prelude = (
        "events = {'os.rename'}\n"
        "def hook(event, details):\n"
        "    if event in events and '__pycache__' not in str(details):\n"
        "        events.add('os.remove')\n"
        f"        signal.raise_signal(signal.{name})\n"
        "sys.addaudithook(hook)"
    )
    options = ["--bundle", out / "ticket.zip"]
    result = run("analyze", archive, *options, prelude=prelude, env=os.environ | {"TMPDIR": str(scratch)})
    assert (result.returncode, result.stderr) == (code, "")
    assert [*scratch.iterdir(), *out.iterdir()] == []


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_record_lets_its_script_decide_how_to_end(tmp_path, start, name):
    script = "trap 'exit 7' TERM; echo ready; while true; do sleep 0.05; done"
    recorder = start(*command("record", "-o", tmp_path, "--", "sh", "-c", script), **PIPES)
    assert recorder.stdout.readline() == "ready\n"
    while not is_waiting_for_its_child(recorder):
        assert recorder.poll() is None
    recorder.send_signal(signal.Signals[name])
    assert "failed with exit code 7" in recorder.communicate(timeout=60)[1]
    assert (recorder.returncode, list(tmp_path.glob(".recording-*"))) == (7, [])


def is_waiting_for_its_child(process):
    return psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING
