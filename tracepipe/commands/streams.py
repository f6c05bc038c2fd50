"""Handles a full or closed stdout or stderr, whether a command, typer or Python itself writes to it."""

import errno
import io
import os
import sys
from collections.abc import Callable
from typing import Any, TextIO

from tracepipe.errors import TracepipeError


def guard_streams() -> None:
    sys.stdout = _guarded(sys.stdout, _refuse_lost_output)
    sys.stderr = _guarded(sys.stderr, lambda _: None)  # a failure of stderr cannot be reported anywhere


def _refuse_lost_output(error: OSError) -> None:
    if not isinstance(error, BrokenPipeError):  # `| head` must not change the verdict
        reason = "it is closed" if error.errno == errno.EBADF else error.strerror
        raise TracepipeError(f"cannot write to stdout: {reason}") from None


def _guarded(stream: TextIO | None, on_failure: Callable[[OSError], None]) -> TextIO:
    if stream is None:
        # Python gives None for a closed stream. A file that is open only for reading fails in the same way.
        stream = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    outlet = io.BufferedWriter(_Outlet(stream, on_failure))
    return io.TextIOWrapper(outlet, stream.encoding, "backslashreplace", line_buffering=True)


class _Outlet(io.RawIOBase):
    """Passes bytes on to a stream. It reports the first failure, and discards all that comes after."""

    def __init__(self, stream: TextIO, on_failure: Callable[[OSError], None]) -> None:
        self._stream = stream
        self._on_failure = on_failure

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def write(self, data: Any) -> int:
        try:
            written = self._stream.buffer.write(data)
            self._stream.buffer.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            self._on_failure(error)
            return len(data)
        return written
