"""The times that pytest-benchmark published."""

import msgspec
from msgspec import Struct

from tracepipe.errors import UnreadableError
from tracepipe.files.source import Source, chunks


class _Stats(Struct):
    median: float


class _Result(Struct):
    fullname: str
    stats: _Stats


class _Results(Struct):
    benchmarks: list[_Result]


def read_published(source: Source) -> dict[str, int]:
    """Each test's median, in nanoseconds, by node id. Raises UnreadableError."""
    try:
        results = msgspec.json.decode(b"".join(chunks(source)).decode("utf-8-sig", "replace"), type=_Results)
    except (msgspec.DecodeError, RecursionError):
        raise UnreadableError("JSON that is neither a trace nor pytest-benchmark's results") from None
    return {each.fullname: round(each.stats.median * 1e9) for each in results.benchmarks if 0 <= each.stats.median < 1e9}
