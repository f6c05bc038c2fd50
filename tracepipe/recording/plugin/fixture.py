"""Records the measured rounds of one pytest-benchmark fixture.

pytest-benchmark has no hook for a round, so this wraps private methods: one for each mode, and `_make_runner`, whose
runner is called once a round, after the set-up and around both calls of the timer.
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

from tracepipe.errors import TracepipeError
from tracepipe.recording.plugin.harness_round import HarnessRound
from tracepipe.recording.profiler.conditions import FLUSHED, CacheFlusher
from tracepipe.recording.profiler.sessions import watch_sessions
from tracepipe.recording.settings import Settings
from tracepipe.recording.storage.benchmark_folder import BenchmarkFolder
from tracepipe.recording.storage.facts import as_amount, as_params

PLAIN_ROUNDS = 20
_PLAIN = "benchmark(...)"
_WRAPPED = ("_raw", "_raw_pedantic", "_calibrate_timer", "_make_runner")


class FixtureRecorder:
    """Records one test's `benchmark` fixture. `folder` is None until the test starts to benchmark."""

    def __init__(self, fixture: Any, out: Path, cap: int | None, settings: Settings, reroute_prints: bool) -> None:
        self.folder: BenchmarkFolder | None = None
        self._fixture = fixture
        self._new_folder = partial(BenchmarkFolder, out, fixture.fullname, settings.timeout)
        self._flusher = CacheFlusher() if settings.flush_l2 else None
        self._cap = cap
        self._reroute_prints = reroute_prints
        self._wanted = self._warm_ups = 0
        self._iterations = 1
        self._round: HarnessRound | None = None
        self._harness_profiles = False
        for name in _WRAPPED:
            if not hasattr(fixture, name):
                raise TracepipeError("--tracepipe cannot hook into this pytest-benchmark; install version 4 or 5")
            setattr(fixture, name, partial(getattr(self, name), getattr(fixture, name)))

    def note_amounts(self) -> None:
        """Copies flops and bytes from `extra_info` to the manifest. Tests set them last, so call this afterwards."""
        info = self._fixture.extra_info
        amounts = {"flops": info.get("flops"), "io_bytes": info.get("io_bytes", info.get("IOBytes"))}
        for label, value in amounts.items():
            with suppress(TracepipeError):  # the test's own notes may use these keys for anything
                if self.folder and (amount := as_amount(label, value)):
                    self.folder.update(**{label: amount * self._iterations})

    def _raw(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self._wanted = self._cap or PLAIN_ROUNDS
        if self._fixture._warmup:  # the end of warm-up shows only after the first measured round, so a second is needed
            self._fixture._min_rounds = max(2, self._fixture._min_rounds)
        return self._benchmark(partial(original, *args, **kwargs))

    def _raw_pedantic(self, original: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        self._wanted = self._cap or sys.maxsize
        self._warm_ups, self._iterations = options["warmup_rounds"], options["iterations"]
        return self._benchmark(partial(original, *args, **options))

    def _calibrate_timer(self, original: Callable[..., Any], runner: object) -> tuple[float, int, range]:
        """Forces one call in each round. Otherwise a round's device time would depend on how fast the host was."""
        duration, iterations, _ = original(runner)
        return duration / iterations, 1, range(1)

    def _benchmark(self, run: Callable[[], Any]) -> Any:
        iterations = {"iterations": self._iterations} if self._iterations != 1 else {}
        params = as_params((self._fixture.params or {}) | iterations) | (FLUSHED if self._flusher else {})
        folder = self.folder = self._new_folder(params=params)
        try:
            folder.enter("setup", is_warm_up=self._is_warming_up())
            result = run()
            folder.finish()
        finally:
            folder.stop_watchdog()
            self._flusher = None  # frees its buffers
        return result

    def _make_runner(self, original: Callable[..., Any], target: Callable[..., Any], *arguments: Any) -> Any:
        def watched_target(*args: Any, **kwargs: Any) -> Any:
            if self._round:
                self._round.has_run = True
            return target(*args, **kwargs)

        return partial(self._run, original(watched_target, *arguments))

    def _run(self, runner: Callable[..., Any], *arguments: Any) -> Any:
        folder = self.folder
        if not folder or folder.rounds == self._wanted:
            return runner(*arguments)
        if self._is_warming_up():
            folder.enter("running", is_warm_up=True)
            self._warm_ups -= 1
            result = runner(*arguments)
            if self._fixture._mode == _PLAIN:  # no set-up follows, and there can be very many of these calls
                return result
        else:
            result = self._record(folder, partial(runner, *arguments))
        if folder.rounds == self._wanted:
            folder.finish()
        else:
            folder.enter("setup", is_warm_up=self._is_warming_up())
        return result

    def _is_warming_up(self) -> bool:
        fixture = self._fixture
        if fixture._mode != _PLAIN:
            return self._warm_ups > 0
        return fixture.stats is None or bool(fixture._warmup and not fixture.stats.stats.data)

    def _record(self, folder: BenchmarkFolder, run: Callable[[], Any]) -> Any:
        if self._flusher:
            self._flusher.flush()
        with ExitStack() as stack:
            if self._reroute_prints:  # under pytest's capture, Python's prints bypass the descriptor that is copied
                stack.enter_context(redirect_stdout(sys.__stdout__))
            round_ = self._round = HarnessRound(folder)
            stack.callback(round_.abandon)
            stack.enter_context(watch_sessions(round_))
            round_.begin(with_own_profiler=not self._harness_profiles)
            result = run()
            self._harness_profiles = not round_.end()
        return result
