"""The formats of traces. A new one is a package beside this, and a row here."""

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
        """A trace for each process in the file. A file that cannot be read gives one, which says why."""

    def columns(self, traces: Sequence[Trace]) -> Columns:
        """The rows of traces that this reader has read."""


class TraceFormat(NamedTuple):
    """`reader` is imported on use, and is given the pattern of the ranges to keep.

    `claims` is given a file's path and first bytes. `stand_in` gives the path of a file that would hold the same
    recording, and would be read instead.
    """

    reader: str
    claims: Callable[[str, bytes], bool]
    stand_in: Callable[[str], str]


DEFAULT_FORMAT = "kineto"
"""Any JSON is offered to it, so it claims nothing."""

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
