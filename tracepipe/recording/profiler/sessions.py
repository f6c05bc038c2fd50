"""Starts profiler sessions, and watches those that others start."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol
from unittest.mock import patch

import torch

Session = torch.autograd.profiler.profile
"""What every torch.profiler.profile runs underneath, for each cycle of its schedule."""


class SessionWatcher(Protocol):
    def preparing(self, session: Session) -> None: ...
    def started(self, session: Session) -> None: ...
    def stopping(self, session: Session) -> None: ...
    def stopped(self, session: Session) -> None: ...


def is_profiling() -> bool:
    return torch.autograd.profiler._is_profiler_enabled


def start_profiler() -> torch.profiler.profile:
    """Of the host and of every kind of device that this torch can trace."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Profiler clears events")  # some versions say so of every session
        profiler = torch.profiler.profile()
        profiler.start()
    return profiler


@contextmanager
def watch_sessions(watcher: SessionWatcher) -> Iterator[None]:
    prepare: Callable[[Session], None] = Session._prepare_trace
    start: Callable[[Session], None] = Session._start_trace
    stop: Callable[..., object] = Session.__exit__

    def watched_prepare(session: Session) -> None:
        watcher.preparing(session)
        prepare(session)

    def watched_start(session: Session) -> None:
        start(session)
        watcher.started(session)

    def watched_stop(session: Session, *exception: Any) -> None:
        if session.enabled:
            watcher.stopping(session)
            stop(session, *exception)
            watcher.stopped(session)

    with patch.multiple(Session, _prepare_trace=watched_prepare, _start_trace=watched_start, __exit__=watched_stop):
        yield
