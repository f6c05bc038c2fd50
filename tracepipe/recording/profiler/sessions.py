"""Starts profiler sessions, and watches those that others start."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import msgspec
import torch

Session = torch.autograd.profiler.profile
"""The low-level profiler that torch.profiler.profile runs, once for each cycle of its schedule."""


class UnwatchedSession(Session):
    """A session for the recorder's own use, which is not reported to any watcher."""

    _prepare_trace = Session._prepare_trace
    _start_trace = Session._start_trace
    __exit__ = Session.__exit__


class SessionWatcher:
    """Is called at each step of every session. A subclass overrides the steps that it needs."""

    def preparing(self, session: Session) -> None:
        """No device is traced yet."""

    def starting(self, session: Session) -> None:
        """Devices are traced, but the window has not opened."""

    def started(self, session: Session) -> None:
        """The window is open."""

    def stopping(self, session: Session) -> None:
        """The window is about to close."""

    def stopped(self, session: Session, owner: object) -> None:
        """`owner` is the object that stopped it, such as a torch.profiler.profile."""


_watchers: list[SessionWatcher] = []
"""The newest watcher comes first, so that it can stop its own profiler before an older watcher starts a probe."""
_patches = ExitStack()


def is_profiling() -> bool:
    return torch.autograd.profiler._is_profiler_enabled


def start_profiler() -> torch.profiler.profile:
    """Starts profiling the host and every kind of device that this torch can trace."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Profiler clears events")  # some versions warn of this every time
        profiler = torch.profiler.profile()
        profiler.start()
    return profiler


def add_note(key: str, value: object) -> None:
    """Adds a top-level key to the running session's trace."""
    torch.autograd._add_metadata_json(key, msgspec.json.encode(value).decode())  # type: ignore[attr-defined]


def add_watcher(watcher: SessionWatcher) -> None:
    if not _watchers:
        _patch_sessions()
    _watchers.insert(0, watcher)


@contextmanager
def watch_sessions(watcher: SessionWatcher) -> Iterator[None]:
    add_watcher(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)
        if not _watchers:
            _patches.close()


def _patch_sessions() -> None:
    prepare: Callable[[Session], None] = Session._prepare_trace
    start: Callable[[Session], None] = Session._start_trace
    stop: Callable[..., object] = Session.__exit__

    def watched_prepare(session: Session) -> None:
        _tell("preparing", session)
        prepare(session)

    def watched_start(session: Session) -> None:
        _tell("starting", session)
        start(session)
        _tell("started", session)

    def watched_stop(session: Session, *exception: Any) -> None:
        if session.enabled:
            # A profile binds its methods when it is made, perhaps before this patch, so only the stack names it.
            owner = sys._getframe(1).f_locals.get("self")
            _tell("stopping", session)
            stop(session, *exception)
            _tell("stopped", session, owner)

    steps = {"_prepare_trace": watched_prepare, "_start_trace": watched_start, "__exit__": watched_stop}
    for name, watched in steps.items():
        _patches.enter_context(patch.object(Session, name, watched))


def _tell(step: str, *arguments: object) -> None:
    """Calls each watcher, hidden from torch.compile, because a script may step its profiler in a compiled function."""

    def tell_each() -> None:
        for watcher in _watchers:
            getattr(watcher, step)(*arguments)

    is_compiler_loaded = "torch._dynamo" in sys.modules  # loading it takes seconds
    uncompiled = torch.compiler.disable(tell_each) if is_compiler_loaded else tell_each  # type: ignore[no-untyped-call]
    uncompiled()
