"""Copies what the process prints, from native code too, and still lets it through."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

STREAMS = {".log": 1, ".err": 2}
"""stdout and stderr each get their own file, as two writers to one file could break up each other's lines."""

_DRAIN_SECONDS = 2


@contextmanager
def copy_stream(descriptor: int, path: Path) -> Iterator[None]:
    """Copies a stream to `path`. It uses `tee`, as a thread would need the GIL, which native code may never release."""
    _flush()
    original, process = os.dup(descriptor), os.getpid()
    tee = subprocess.Popen(["tee", "-i", path], stdin=subprocess.PIPE, stdout=original)
    assert tee.stdin is not None
    with tee.stdin as pipe:
        os.dup2(pipe.fileno(), descriptor)
    try:
        yield
    finally:
        if os.getpid() == process:  # a forked child's buffers are copies, and would be printed twice
            _flush()
        os.dup2(original, descriptor)
        os.close(original)
        with suppress(subprocess.TimeoutExpired):  # a process that the round started still prints through it
            tee.wait(_DRAIN_SECONDS)


def _flush() -> None:
    """Flushes Python's and C's output buffers, so that a round's lines do not come out in a later round."""
    for stream in (sys.stdout, sys.stderr, sys.__stdout__):
        if stream:
            stream.flush()
    ctypes.CDLL(None).fflush(None)
