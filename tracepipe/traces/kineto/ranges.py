"""Reads a trace file whole, or in byte ranges that different processes take."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

from tracepipe.errors import UnreadableError
from tracepipe.files.source import CHUNK_BYTES, Source, chunks
from tracepipe.traces.kineto.collector import KinetoTrace, SiteIndex
from tracepipe.traces.kineto.pieces import BOUNDARY, MAX_EVENT_BYTES, PieceReader, is_bare_array

RANGE_BYTES = 8 << 20

# This allocates and frees one large block, which raises glibc's threshold for returning memory to the kernel. Otherwise
# the memory of every piece would be returned, and then cause page faults again.
bytes(30 << 20)


class Range(Struct, frozen=True):
    """A part of a file: the events from the first boundary after `start` to the first boundary after `stop`.

    If `stop` is None, it reaches to the end of the file.
    """

    source: Source
    start: int = 0
    stop: int | None = None


def read_trace(
    source: Source, sites: SiteIndex, marker: re.Pattern[str], chunk_bytes: int = CHUNK_BYTES
) -> KinetoTrace:
    trace = KinetoTrace(sites, marker)
    reader = PieceReader(chunks(source, size=chunk_bytes), trace)
    if reader.read_head():
        reader.read_events(to_the_end=True)
    return trace


def split(source: Source, range_bytes: int = RANGE_BYTES) -> list[Range]:
    starts = range(0, max(1, source.size - range_bytes // 2), range_bytes) if source.seekable else [0]
    return [Range(source, start, stop) for start, stop in pairwise([*starts, None]) if start is not None]


def read_range(span: Range, marker: re.Pattern[str]) -> KinetoTrace | None:
    """Reads one range. Returns None if it does not end between two events, as the next range then starts wrongly."""
    if span.start == 0 and span.stop is None:
        return read_trace(span.source, SiteIndex(), marker)
    trace = KinetoTrace(SiteIndex(), marker)
    try:
        bare = is_bare_array(next(chunks(span.source, size=1 << 12), b""))
        start = _boundary_after(span.source, span.start).stop if span.start else 0
        stop = None if span.stop is None else _boundary_after(span.source, span.stop).start
    except UnreadableError:
        return None
    stream = chunks(span.source, start)
    reader = PieceReader(stream if stop is None else _first_bytes(stream, stop - start), trace, start, bare)
    if start == 0 and not reader.read_head():
        return None
    between_events = reader.read_events(to_the_end=stop is None)
    return trace if stop is None or (between_events and not trace.has_serious_damage) else None


def read_ranges(spans: Iterable[Range], marker: re.Pattern[str]) -> list[KinetoTrace | None]:
    return [read_range(span, marker) for span in spans]


def join(source: Source, parts: Iterable[KinetoTrace | None], sites: SiteIndex, marker: re.Pattern[str]) -> KinetoTrace:
    """Joins one file's ranges into one trace. If any range failed, the whole file is read again without splitting."""
    trace = KinetoTrace(sites, marker)
    for part in parts:
        if part is None:
            return read_trace(source, sites, marker)
        trace.add_part(part)
    return trace


def _boundary_after(source: Source, offset: int) -> range:
    """Returns the offsets between the `}` and the `{` of the first likely boundary between events after `offset`."""
    text = b""
    for chunk in chunks(source, offset, 1 << 16):
        text += chunk
        if match := BOUNDARY.search(text, max(0, len(text) - 2 * len(chunk))):
            return range(offset + match.start() + 1, offset + match.end() - 1)
        if len(text) > MAX_EVENT_BYTES:
            break
    raise UnreadableError("no event starts here")


def _first_bytes(stream: Iterator[bytes], length: int) -> Iterator[bytes]:
    for chunk in stream:
        if length <= 0:
            return
        yield chunk[:length]
        length -= len(chunk)
