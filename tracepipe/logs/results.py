"""Reads the times in pytest-benchmark's JSON results."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from tracepipe.errors import UnreadableError
from tracepipe.files.source import Source, read_text

_LONGEST_VALUE = 200
_UNSERIALIZABLE = re.compile(r"^UNSERIALIZABLE\[(.*)\]$")


class Published(Struct):
    """A test's median, and its parameters."""

    time_ns: int
    params: dict[str, str]


class _Stats(Struct):
    median: float


class _Result(Struct):
    fullname: str
    stats: _Stats
    params: dict[str, Any] | None = None


class _Results(Struct):
    benchmarks: list[_Result]


def read_published(source: Source) -> dict[str, Published]:
    """Gives the results by pytest's node id. Raises UnreadableError."""
    try:
        results = msgspec.json.decode(read_text(source, errors="replace"), type=_Results)
    except (msgspec.DecodeError, RecursionError):
        raise UnreadableError("JSON that is neither a trace nor pytest-benchmark's results") from None
    return {each.fullname: _published(each) for each in results.benchmarks if 0 <= each.stats.median < 1e9}


def _published(result: _Result) -> Published:
    values = {key: str(value) for key, value in (result.params or {}).items()}
    params = {key: _UNSERIALIZABLE.sub(r"\1", value)[:_LONGEST_VALUE] for key, value in values.items()}
    return Published(round(result.stats.median * 1e9), params)
