"""Tells Nsight Systems' files from others, and opens each as a database."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tracepipe.errors import UnreadableError
from tracepipe.files.source import COMPRESSION_SUFFIX, Source, chunks, describe, head_of, open_stored

if TYPE_CHECKING:
    from sqlite3 import Connection

_SQLITE = b"SQLite format 3\0"
_REPORT = b"NVIDIA Tegra Profiler Report"
_COPYING_SECONDS = 60
"""Files that were copied or downloaded together can be about this far apart in time."""
_NAME = re.compile(rf"\.(?:nsys-rep|qdrep|sqlite)(?:{COMPRESSION_SUFFIX})?$", re.I)
_REPORT_NAME = re.compile(rf"\.(?:nsys-rep|qdrep)(?:{COMPRESSION_SUFFIX})?$", re.I)


class NotReadError(UnreadableError):
    """The file is not damaged, but cannot be used. The message says what it is."""


def claims(path: str, head: bytes) -> bool:
    """Whether the file may be from Nsight Systems. Any SQLite database may be, as only its tables can tell."""
    return head.startswith((_SQLITE, _REPORT)) or bool(_NAME.search(path))


def export_of(path: str) -> str:
    """Returns the path that a report's SQLite export would have, or "" if the path is not a report's."""
    return _REPORT_NAME.sub(".sqlite", path) if _REPORT_NAME.search(path) else ""


def is_stale(source: Source) -> bool:
    """Whether the report beside a local export was recorded again after the export was made."""
    report = Path(source.location).with_suffix(".nsys-rep")
    is_local = source.member is None and "://" not in source.location
    return (
        is_local and report.is_file() and report.stat().st_mtime > os.path.getmtime(source.location) + _COPYING_SECONDS
    )


@contextmanager
def opened(source: Source) -> Iterator["Connection"]:
    """Opens the file as a database, after exporting it with nsys if it is a report. Raises UnreadableError.

    Nothing is written beside the file, not even SQLite's journal.
    """
    import sqlite3

    head = head_of(source, len(_REPORT))
    if not head:
        raise NotReadError("an empty database")
    if not head.startswith((_SQLITE, _REPORT)):
        raise UnreadableError("it is neither a database nor a report of Nsight Systems")
    with ExitStack() as cleanup:

        def temporary(name: str) -> str:
            return os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tracepipe-")), name)

        try:
            nsys = _nsys_for(source) if head.startswith(_REPORT) else None
            # nsys recognises a report by its suffix, which a file that was unpacked from a tar lacks.
            if _is_plain_file(source, head) and (nsys is None or source.location.endswith(".nsys-rep")):
                path = source.location
            else:
                with open(path := temporary("copy.nsys-rep" if nsys else "copy.sqlite"), "wb") as copy:
                    copy.writelines(chunks(source))
            if nsys:
                path = _export(nsys, path, temporary("export.sqlite"), source)
        except OSError as error:
            raise UnreadableError(f"no temporary copy of it could be made: {describe(error)}") from None
        try:
            address = f"{Path(path).as_uri()}?mode=ro&immutable=1"
            connection = cleanup.enter_context(closing(sqlite3.connect(address, uri=True)))
            connection.text_factory = lambda text: text.decode(errors="replace")
            yield connection
        except (sqlite3.Error, TypeError, ValueError, OverflowError):
            raise UnreadableError("its database is cut short or corrupt; export it again") from None


def _is_plain_file(source: Source, head: bytes) -> bool:
    if source.member is not None or "://" in source.location:
        return False
    with open_stored(source) as stored:
        return stored.read(len(_SQLITE)) == head[: len(_SQLITE)]


def _nsys_for(source: Source) -> str:
    if nsys := shutil.which("nsys"):
        return nsys
    advice = f"to export it, run this in the input's folder: {_command(source)}"
    raise NotReadError(f"a report of Nsight Systems, and nsys is not on the PATH; {advice}")


def _export(nsys: str, report: str, database: str, source: Source) -> str:
    """Runs `nsys export`, and returns the database's path. Its output holds paths, so it is not shown."""
    import subprocess

    command = [nsys, "export", "--type", "sqlite", "--output", database, report]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd=os.path.dirname(database))
    if result.returncode or not os.path.exists(database):
        raise UnreadableError(
            f"nsys could not export it, so it is damaged or from a later nsys; to see why, run: {_command(source)}"
        )
    return database


def _command(source: Source) -> str:
    return shlex.join(
        ["nsys", "export", "--type", "sqlite", "--output", export_of(source.path) or "export.sqlite", source.path]
    )
