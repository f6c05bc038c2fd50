"""The hooks of a pytest run with `--tracepipe`."""

from collections.abc import Generator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from tracepipe.errors import TracepipeError
from tracepipe.recording.storage.folders import prepare_output
from tracepipe.recording.storage.watchdog import check_timeout

if TYPE_CHECKING:
    from tracepipe.recording.plugin.fixture import FixtureRecorder

_RECORDER: "pytest.StashKey[FixtureRecorder]" = pytest.StashKey()


class RecordedRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._cap: int | None = config.option.tracepipe_rounds
        self._timeout: float | None = config.option.tracepipe_timeout
        self._folders: list[Path] = []
        try:
            if not (find_spec("torch") and hasattr(config.option, "benchmark_disable")):
                raise TracepipeError("it needs torch and the pytest-benchmark plugin; install both")
            if self._cap is not None and self._cap < 1:
                raise TracepipeError("--tracepipe-rounds must be at least 1")
            if not config.option.tracepipe:
                raise TracepipeError("the folder's name is empty")
            check_timeout(self._timeout)
            self._out = prepare_output(config.invocation_params.dir / config.option.tracepipe)
        except TracepipeError as error:
            raise pytest.UsageError(f"--tracepipe: {error}") from None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        from pytest_benchmark.fixture import BenchmarkFixture

        value = yield
        test = request.node
        if isinstance(value, BenchmarkFixture) and value.enabled and _RECORDER not in test.stash:
            # Only now, as a test module may set variables that torch reads when it is imported.
            from tracepipe.recording.plugin import fixture

            reroute_prints = self._config.option.capture == "fd" and not {"capsys", "capsysbinary"} & {
                *test.fixturenames
            }
            test.stash[_RECORDER] = fixture.FixtureRecorder(value, self._out, self._cap, self._timeout, reroute_prints)
        return value

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        recorder = item.stash.get(_RECORDER, None)
        if recorder and recorder.folder and report.when == "call":
            if report.skipped:  # as is a test that fails as expected: it must not leave an unfinished recording
                recorder.folder.discard()
            else:
                recorder.note_amounts()
                self._folders.append(recorder.folder.path)
        return report

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("tracepipe")
        if not self._folders:
            terminalreporter.line(
                "Nothing was recorded: no benchmark ran. xdist and --benchmark-disable turn them off."
            )
            return
        from tracepipe.api import analyze
        from tracepipe.reports.terminal import render

        writer = self._config.get_terminal_writer()
        try:
            verdict = render(analyze(self._folders), width=writer.fullwidth, color=writer.hasmarkup)
        except TracepipeError as error:
            verdict = str(error)
        terminalreporter.line(verdict.rstrip())
        terminalreporter.line(f"To fail CI on an error, run: tracepipe analyze {self._config.option.tracepipe}")
