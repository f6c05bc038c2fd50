"""The hooks of a pytest run with `--tracepipe`."""

from __future__ import annotations  # older versions of pytest lack the names in the annotations

from collections.abc import Generator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from tracepipe.errors import TracepipeError
from tracepipe.recording.settings import Settings
from tracepipe.recording.storage.folders import prepare_output

if TYPE_CHECKING:
    from tracepipe.recording.plugin.fixture import FixtureRecorder


class RecordedRun:
    """Records the benchmarks of one pytest run. Its hooks use `hookwrapper`, which every version of pytest supports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._cap: int | None = config.option.tracepipe_rounds
        self._recorders: dict[str, FixtureRecorder] = {}
        self._protection = ExitStack()
        self._folders: list[Path] = []
        try:
            if not (find_spec("torch") and hasattr(config.option, "benchmark_disable")):
                raise TracepipeError("it needs torch and the pytest-benchmark plugin; install both")
            if self._cap is not None and self._cap < 1:
                raise TracepipeError("--tracepipe-rounds must be at least 1")
            if not config.option.tracepipe:
                raise TracepipeError("the folder's name is empty")
            option = config.option
            self._settings = Settings(option.tracepipe_timeout, option.tracepipe_lead_in, option.tracepipe_flush_l2)
            self._out = prepare_output(config.invocation_params.dir / config.option.tracepipe)
        except TracepipeError as error:
            raise pytest.UsageError(f"--tracepipe: {error}") from None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
        from pytest_benchmark.fixture import BenchmarkFixture

        outcome = yield
        value, test = None if outcome.excinfo else outcome.get_result(), request.node
        if isinstance(value, BenchmarkFixture) and value.enabled and test.nodeid not in self._recorders:
            # These are imported late, as a test module may set variables that torch reads when it is imported.
            from tracepipe.recording.plugin.fixture import FixtureRecorder
            from tracepipe.recording.profiler.lead_in import protected

            reads_prints = not {"capsys", "capsysbinary"}.isdisjoint(test.fixturenames)
            reroute_prints = self._config.option.capture == "fd" and not reads_prints
            self._recorders[test.nodeid] = FixtureRecorder(value, self._out, self._cap, self._settings, reroute_prints)
            # The lead-in covers the whole test, as a harness also publishes the rounds that are not recorded.
            self._protection.enter_context(protected(self._settings.lead_in))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        recorder = self._recorders.get(item.nodeid)
        if recorder and recorder.folder and report.when == "call":
            if report.skipped:  # this includes an expected failure, which must not leave an unfinished recording
                recorder.folder.discard()
            else:
                recorder.note_amounts()
                self._folders.append(recorder.folder.path)
        if report.when == "teardown":
            self._recorders.pop(item.nodeid, None)
            self._protection.close()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("tracepipe")
        if not self._folders:
            terminalreporter.line(
                "Nothing was recorded: no benchmark ran. Note that xdist and --benchmark-disable turn benchmarks off."
            )
            return
        from tracepipe.api import analyze
        from tracepipe.reports.formats import render

        writer = self._config.get_terminal_writer()
        try:
            verdict = render(analyze(self._folders), width=writer.fullwidth, color=writer.hasmarkup)
        except TracepipeError as error:
            verdict = str(error)
        terminalreporter.line(verdict.rstrip())
        terminalreporter.line(f"To fail CI on an error, run: tracepipe analyze {self._config.option.tracepipe}")
