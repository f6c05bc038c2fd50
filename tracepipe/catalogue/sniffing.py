"""Tells what kind a file is from its name and its first bytes."""

import codecs
import re
from enum import Enum, auto
from typing import NamedTuple

from tracepipe.catalogue.file_names import LOG_NAME
from tracepipe.files.archives import ARCHIVE_NAME
from tracepipe.files.foreign import foreign_format
from tracepipe.files.source import Source, head_of
from tracepipe.saved import starts_like_a_report
from tracepipe.traces.formats import format_of

_HEAD_BYTES = 1 << 14
_NEVER_READ = re.compile(
    r"\.(c|cc|cpp|csv|cu|cuh|h|hpp|html?|ipynb|md|npy|parquet|patch|diff|pkl|png|pt|pyc|rst|safetensors|sh|so|svg"
    r"|toml|xml|ya?ml)$"
)
_EVENT_ARRAY = re.compile(rb'\s*\[\s*\{.*"(?:ph|cat)"\s*:', re.DOTALL)
_JSON_LINE = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*(?:\n\s*\{|\s*$)")


class Content(Enum):
    TRACE = auto()
    TEXT = auto()
    MANIFEST = auto()
    PYTEST_BENCHMARK = auto()


class OtherTrace(NamedTuple):
    """A trace that is not JSON."""

    format: str


def sniff(source: Source, is_json: bool) -> Content | OtherTrace | str:
    """Returns the kind of the file, or a string that says why it is of no use. Raises UnreadableError."""
    path = source.path.lower()
    if ARCHIVE_NAME.search(path):
        return "an archive; give it as a PATH of its own to read it"
    if _NEVER_READ.search(path):
        return "neither a trace nor a log"
    head = head_of(source, _HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    # A log may start with anything, such as a progress bar's control bytes or a line of JSON.
    if LOG_NAME.search(path) and b'"traceEvents"' not in head:
        return Content.TEXT
    if reason := foreign_format(head, path):
        return reason
    if format_ := format_of(path, head):
        return OtherTrace(format_)
    if b"".join(head.split()) == b"[]":
        return "JSON that is not a trace"
    if starts_like_a_report(head):
        return "a saved report"
    is_object = head.lstrip().startswith(b"{")
    if (is_object and b'"traceEvents"' in head) or _EVENT_ARRAY.match(head):
        return Content.TRACE
    if is_object and b'"tracepipe_manifest"' in head:
        return Content.MANIFEST
    if is_object and (b'"machine_info"' in head or b'"fullname"' in head):
        return Content.PYTEST_BENCHMARK
    if is_json and not _JSON_LINE.match(head):
        return Content.TRACE  # its events may start further in; the reader will tell
    return "a binary file" if b"\0" in head[:256] else Content.TEXT
