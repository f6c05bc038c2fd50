"""Ends a process that hangs, and saves every thread's stack. faulthandler does both without the GIL."""

import faulthandler
import os
import signal
from pathlib import Path

STACKS_NAME = "stacks.txt"


class Watchdog:
    """Ends the process after a timeout. faulthandler has only one timer, so only one watchdog may run at a time."""

    running: "Watchdog | None" = None

    def __init__(self, folder: Path, seconds: float) -> None:
        self._seconds = seconds
        self._path = folder / STACKS_NAME
        self._file = self._path.open("ab")
        # When one rank times out, the launcher terminates the others, and the one that hung may be among those.
        faulthandler.register(signal.SIGTERM, self._file, chain=True)

    def restart(self) -> None:
        Watchdog.running = self
        faulthandler.dump_traceback_later(self._seconds, file=self._file, exit=True)

    def stop(self) -> None:
        _cancel()
        _forget()
        self._file.close()
        if not self._path.stat().st_size:
            self._path.unlink()


def _cancel() -> None:
    if Watchdog.running:
        faulthandler.cancel_dump_traceback_later()


def _resume() -> None:
    if Watchdog.running:
        Watchdog.running.restart()


def _forget() -> None:
    if Watchdog.running:
        faulthandler.unregister(signal.SIGTERM)
    Watchdog.running = None


# A forked child lacks the timer's thread, and would wait for it for ever when it exits.
os.register_at_fork(before=_cancel, after_in_parent=_resume, after_in_child=_forget)
