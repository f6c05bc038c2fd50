import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tracepipe.recording.storage.ranks import _LAUNCHERS

SCRIPTS = Path(__file__).with_name("scripts")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="module", autouse=True)
def _outside_any_job():
    with pytest.MonkeyPatch.context() as patch:
        for launcher in _LAUNCHERS:
            patch.delenv(launcher.rank, raising=False)
        yield


@pytest.fixture(scope="session")
def python():
    """Runs Python in `folder`. An argument that ends in .py is one of the scripts beside the tests."""

    def run(folder, *arguments, **variables):
        command = [sys.executable, *(str(SCRIPTS / each) if each.endswith(".py") else each for each in arguments)]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"} | variables
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=400)

    return run


@pytest.fixture(scope="session")
def record_command(python):
    """Runs `tracepipe record -o out OPTIONS -- python ARGUMENTS` in `folder`."""

    def run(folder, *arguments, options=(), **variables):
        tracepipe = ["-c", "from tracepipe.cli import main; main()"]
        return python(
            folder, *tracepipe, "record", "-o", "out", *options, "--", sys.executable, *arguments, **variables
        )

    return run


class Recorded:
    """A benchmark's folder, read without tracepipe."""

    def __init__(self, path):
        self.path = path
        self.manifest = json.loads((path / "manifest.json").read_text())
        self.files = sorted(file.name for file in path.iterdir())
        self.traces = sorted(path.glob("round_*.json"))

    @property
    def launches(self):
        return [json.loads(line) for line in self.text("launches.jsonl").splitlines()]

    def text(self, name):
        return (self.path / name).read_text()

    def counts(self, name):
        """How many events of this name each trace holds."""
        traces = (json.loads(trace.read_text())["traceEvents"] for trace in self.traces)
        return [sum(event["name"] == name for event in events) for events in traces]


@pytest.fixture(scope="session")
def recorded():
    return Recorded


@pytest.fixture(scope="session")
def recordings():
    """Every benchmark under a folder, by its name less any pytest file's."""

    def find(out):
        found = (Recorded(manifest.parent) for manifest in out.rglob("manifest.json"))
        return {each.manifest["name"].rpartition("::")[2]: each for each in found}

    return find


@pytest.fixture(scope="session")
def unfinished():
    """The `unfinished` findings of a folder."""
    import tracepipe

    return lambda out: [each for each in tracepipe.analyze(out).finding_list if each.kind == "unfinished"]
