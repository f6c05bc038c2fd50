"""Turns Ctrl-C, SIGTERM and SIGHUP into an exception, so that workers end and temporary files are removed."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_RETRY_SECONDS = 0.01


class _Stopped(BaseException):
    """Is not an Exception, so that the code which recovers from a bad file does not catch it."""


class Signals:
    """Handles the signals that stop this process. A signal that is already ignored, as under nohup, stays ignored."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._received = 0
        self._may_raise = False
        for number in _STOPPING:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._receive)
        sys.unraisablehook = self._retry

    @property
    def exit_code(self) -> int | None:
        """The exit code that a shell would report for the first signal received, or None if there was none."""
        return 128 + self._received if self._received else None

    @contextmanager
    def unwinding(self) -> Iterator[None]:
        """Makes the first signal raise an exception in this block. Later signals do not interrupt the clean-up."""
        self._may_raise = True
        try:
            if self._received:
                raise _Stopped
            yield
        finally:
            self._may_raise = False

    def _receive(self, number: int, _frame: object) -> None:
        if os.getpid() != self._process:  # a forked worker, which must not clean up for its parent
            os._exit(128 + number)
        self._received = self._received or number
        if self._may_raise:
            self._may_raise = False
            raise _Stopped

    def _retry(self, lost: "sys.UnraisableHookArgs") -> None:
        """Sends the signal again if its exception was lost.

        Python drops an exception that is raised in a finalizer, and every import runs a finalizer.
        """
        if lost.exc_type is not _Stopped:
            sys.__unraisablehook__(lost)
            return
        from threading import Timer

        Timer(_RETRY_SECONDS, os.kill, (self._process, self._received)).start()
        self._may_raise = True


def treat_hangup_as_termination() -> None:
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
