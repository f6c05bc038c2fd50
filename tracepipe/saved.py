"""Opens a saved `report.json`."""

import os
import re
from typing import Any

import msgspec

from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.discovery import single_file
from tracepipe.files.source import chunks, read_text
from tracepipe.model import Report

_REPORT_KEY = re.compile(rb'"(schema_version|benchmarks)"\s*:')
_JSON_NAME = re.compile(r"\.json(\.gz|\.zstd?)?$", re.I)


def load_report(path: str | os.PathLike[str]) -> Report:
    """The report that `--out` or `--format json` saved."""
    path = os.fspath(path)
    try:
        return _decode(read_text(single_file(path)))
    except (UnreadableError, UnicodeDecodeError, RecursionError, msgspec.DecodeError) as error:
        later = "; a later tracepipe wrote it, so upgrade" if "$.schema_version" in str(error) else ""
        raise TracepipeError(f"{path} is no report of tracepipe analyze: {error}{later}") from None


class _Versioned(msgspec.Struct):
    schema_version: int


def _decode(text: str | bytes) -> Report:
    if msgspec.json.decode(text, type=_Versioned).schema_version == 1:
        return msgspec.convert(_from_version_1(msgspec.json.decode(text)), Report, str_keys=True)
    return msgspec.json.decode(text, type=Report)


def _from_version_1(report: dict[str, Any]) -> dict[str, Any]:
    """Version 2 adds statuses, witnesses and fields with defaults. Verdicts stay as version 1 reached them."""
    return report | {"schema_version": 2}


def is_saved_report(path: str) -> bool:
    """Whether a path that may also be a folder, an archive or a trace is meant as a report."""
    if os.path.isdir(path) or not (_JSON_NAME.search(path) or os.path.isfile(path)):
        return False
    try:
        head = next(chunks(single_file(path), size=1 << 12), b"")
    except UnreadableError:
        return False
    return b"{" in head[:16] and bool(_REPORT_KEY.search(head)) and b'"traceEvents"' not in head
