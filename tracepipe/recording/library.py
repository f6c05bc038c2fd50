"""`tracepipe.record`, which profiles the calls of a function."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from statistics import median
from time import perf_counter_ns

from tracepipe.errors import TracepipeError
from tracepipe.model import TIMING_OVERHEAD_NS
from tracepipe.recording.profiler.conditions import FLUSHED, CacheFlusher, elapsed_ns, note_other_threads
from tracepipe.recording.profiler.devices import synchronize
from tracepipe.recording.profiler.lead_in import protected
from tracepipe.recording.profiler.sessions import is_profiling, start_profiler
from tracepipe.recording.settings import Settings
from tracepipe.recording.storage.benchmark_folder import BenchmarkFolder
from tracepipe.recording.storage.facts import as_amount, as_params
from tracepipe.recording.storage.folders import prepare_output
from tracepipe.recording.storage.round_draft import RoundDraft

_NOISE = 1.1
"""One call can take this many times as long as the median one."""


def record(
    fn: Callable[[], object],
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    rounds: int = 10,
    warmup: int = 3,
    setup: Callable[[], object] | None = None,
    timeout: float | None = None,
    params: Mapping[str, object] | None = None,
    flops: float | None = None,
    io_bytes: float | None = None,
    flush_l2: bool = False,
    lead_in: int | None = None,
) -> Path:
    """Profiles `rounds` calls of `fn`, each into a trace of its own, and returns the new folder under `out`.

    The `warmup` calls, and `setup` before every call, are not profiled. If one phase of a round takes `timeout`
    seconds, the process ends with exit code 1 and leaves stacks.txt. `flops` and `io_bytes` are those of one call.
    `flush_l2` empties the L2 cache before every call. `lead_in` is as for `protect`.
    """
    _check_arguments(fn, setup, name, rounds, warmup)
    settings = Settings(timeout, lead_in, flush_l2)
    if is_profiling():
        raise TracepipeError("another torch.profiler is running, and two cannot run at once; stop it first")
    folder = BenchmarkFolder(
        prepare_output(Path(out)),
        name or str(getattr(fn, "__name__", type(fn).__name__)).strip("<>"),
        timeout,
        params=as_params(params or {}) | (FLUSHED if flush_l2 else {}),
        flops=as_amount("flops", flops),
        io_bytes=as_amount("io_bytes", io_bytes),
    )
    flusher = CacheFlusher()

    def prepare(is_warm_up: bool) -> None:
        folder.enter("setup", is_warm_up)
        if setup:
            setup()
        if settings.flush_l2:
            flusher.flush()
        synchronize()

    try:
        elapsed, profiled = None, []
        for number in range(warmup):
            prepare(is_warm_up=True)
            # The first call compiles and allocates, so it is not timed even if it is the last.
            elapsed = _warm_up(fn, folder, is_timed=0 < number == warmup - 1)
        for _ in range(rounds):
            prepare(is_warm_up=False)
            with protected(settings.lead_in):
                profiled.append(_record_round(fn, folder))
        # A call that took longer than it does under the profiler still did one-time work, such as capturing a graph.
        if elapsed and elapsed <= _NOISE * median(profiled) + TIMING_OVERHEAD_NS:
            folder.update(elapsed_ns=elapsed)
        folder.finish()
    finally:
        folder.stop_watchdog()
    return folder.path


def _warm_up(fn: Callable[[], object], folder: BenchmarkFolder, is_timed: bool) -> int | None:
    folder.enter("running", is_warm_up=True)
    if is_timed:
        return elapsed_ns(fn)
    fn()
    synchronize()
    return None


def _record_round(fn: Callable[[], object], folder: BenchmarkFolder) -> int:
    """Profiles one call, saves it as a round, and returns how long it took on the host's clock, in nanoseconds."""
    profiler = start_profiler()
    try:
        with closing(RoundDraft(folder, with_output=False)) as draft:
            note_other_threads()
            start = perf_counter_ns()
            fn()
            synchronize()
            end = perf_counter_ns()
        folder.enter("stopping")
    finally:
        profiler.stop()
    assert profiler.profiler is not None
    draft.export(profiler.profiler, profiler)
    draft.keep(folder)
    return end - start


def _check_arguments(fn: object, setup: object, name: object, rounds: object, warmup: object) -> None:
    if not callable(fn) or not (setup is None or callable(setup)):
        raise TracepipeError("fn and setup must be functions that take no arguments, such as `lambda: model(x)`")
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise TracepipeError(f"name must be a non-empty string, not {name!r}")
    for label, value, least in (("rounds", rounds, 1), ("warmup", warmup, 0)):
        if not isinstance(value, int) or value < least:
            raise TracepipeError(f"{label} must be a whole number, {least} or more, not {value!r}")
