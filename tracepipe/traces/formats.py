"""The formats of traces. To add one, write a package beside this file and add a row to `FORMATS`."""

import re
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import NamedTuple, Protocol

from tracepipe.files.source import Source
from tracepipe.traces.nsight import files as nsight
from tracepipe.traces.table import Columns
from tracepipe.traces.trace import Trace


class Reader(Protocol):
    def read(self, source: Source) -> Sequence[Trace]:
        """Returns a trace for each process in the file. An unreadable file gives one trace, whose damage says why."""

    def columns(self, traces: Sequence[Trace]) -> Columns:
        """The rows of traces that this reader has read."""


class TraceFormat(NamedTuple):
    """How to recognise and read one format."""

    reader: str
    """The reader's class as `module:name`, imported on first use. It takes the pattern of the ranges to keep."""
    claims: Callable[[str, bytes], bool]
    """Says from a file's path and first bytes whether it has this format."""
    stand_in: Callable[[str], str]
    """Gives the path of a file with the same recording, which is read instead if it exists, or else ""."""


DEFAULT_FORMAT = "kineto"
"""The format that is tried for any JSON file, so it does not need to claim files."""

FORMATS = {
    DEFAULT_FORMAT: TraceFormat("kineto.reader:KinetoReader", lambda path, head: False, lambda path: ""),
    "nsight": TraceFormat("nsight.reader:NsightReader", nsight.claims, nsight.export_of),
}


def format_of(path: str, head: bytes) -> str | None:
    return next((name for name, each in FORMATS.items() if each.claims(path, head)), None)


def stand_ins(path: str) -> list[str]:
    return [] if path.endswith(".json") else [other for each in FORMATS.values() if (other := each.stand_in(path))]


def new_reader(format_: str, marker: re.Pattern[str]) -> Reader:
    reader: Reader = resolve_name(f"tracepipe.traces.{FORMATS[format_].reader}")(marker)
    return reader
