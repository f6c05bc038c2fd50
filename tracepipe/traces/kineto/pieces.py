"""Reads a trace a piece at a time, so that memory use depends on what is kept and not on the size of the file.

A piece is cut at a `},{`, which is likely between two events but could be inside one. If the piece began between two
events and it decodes, the cut was between two events too.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

import msgspec

from tracepipe.errors import UnreadableError
from tracepipe.files.foreign import foreign_format
from tracepipe.traces.kineto.bare_names import may_end_in_its_name
from tracepipe.traces.kineto.collector import KinetoTrace
from tracepipe.traces.kineto.events import DECODE_ERRORS, decode_document, decode_events
from tracepipe.traces.kineto.metadata import read_metadata, salvage_metadata
from tracepipe.traces.kineto.salvage import walk

MAX_EVENT_BYTES = 16 << 20
BOUNDARY = re.compile(rb"\}\s*,\s*\{")
_START_OF_AN_EVENT = b'{"ph":'

_EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[')
_BARE_ARRAY = re.compile(rb"\s*\[")
_OBJECT_START = re.compile(rb"\s*\{")
_EVENT_FIELD = re.compile(rb'"(?:ph|cat)"\s*:')
_EMPTY_ARRAY = re.compile(rb"\s*\[\s*\]\s*")
_TRACE_KEY = re.compile(rb'"(?:schemaVersion|deviceProperties|traceEvents|distributedInfo)"')
_JSON_START = re.compile(rb'\s*(?:\{\s*(?:"[^"]*"\s*:|\})|\[\s*[^\s{]|\[\s*\{\s*"[^"]*"\s*:)')
_LAST_EVENTS_BYTES = 1 << 13
_HEAD_BYTES = 1 << 16
_MOST_KEYS = 8


class PieceReader:
    """Feeds one stream of chunks, which starts at byte `offset` of its file, into a trace."""

    def __init__(self, chunks: Iterator[bytes], trace: KinetoTrace, offset: int = 0, bare: bool = False) -> None:
        self._chunks = chunks
        self._trace = trace
        self._buffer = b""
        self._offset = offset
        self._exhausted = False
        self._bare = bare

    def read_head(self) -> bool:
        """Reads up to the first event, or the whole of a small file. Returns whether there is more to read."""
        while len(self._buffer) < _HEAD_BYTES and self._fill():
            pass
        if self._buffer.startswith(codecs.BOM_UTF8):
            self._consume(len(codecs.BOM_UTF8))
        if self._exhausted and self._add_document(self._buffer):
            return False
        if opening := _BARE_ARRAY.match(self._buffer):
            if _EVENT_FIELD.search(self._buffer) or _EMPTY_ARRAY.fullmatch(self._buffer):
                self._bare = True
                self._consume(opening.end())
                return True
        elif (self._buffer.lstrip().startswith(b"{") or _EVENTS_KEY.search(self._buffer)) and self._read_metadata():
            return True
        self._reject()
        return False

    def read_events(self, to_the_end: bool) -> bool:
        """Reads all remaining chunks. `to_the_end` says whether they reach the end of the file.

        Returns whether reading stopped between two events, as it must for any byte range but the last.
        """
        while not self._exhausted:
            if len(self._buffer) > MAX_EVENT_BYTES + _LAST_EVENTS_BYTES and not BOUNDARY.search(self._buffer):
                return self._refuse_long_event()
            if self._read_piece():
                self._read_tail()
                return False
            if len(self._buffer) > 2 * MAX_EVENT_BYTES:
                return self._refuse_long_event()
            self._fill()
        if not to_the_end:
            return self._read_end_of_range()
        if not self._add_document(b'{"traceEvents":[' + self._buffer + (b"}" if self._bare else b"")):
            self._salvage_end()
        return False

    def _read_end_of_range(self) -> bool:
        """Returns whether the range ended between two events."""
        if self._read_up_to(len(self._buffer)):
            return False
        if not self._buffer.strip():
            return True
        # A damaged event is read only once the start of the next one is seen, and that lies in the next range.
        self._buffer += b"," + _START_OF_AN_EVENT
        return not self._walk(final=False) and self._buffer == _START_OF_AN_EVENT

    def _read_metadata(self) -> bool:
        """Reads the keys before the events, and returns whether events follow.

        "traceEvents" can also occur inside the metadata. The real key is the one after which `]}` completes the
        document.
        """
        keys: list[int] = []
        has_grown = True
        while has_grown:
            for key in islice(_EVENTS_KEY.finditer(self._buffer), len(keys), _MOST_KEYS):
                if self._add_document(self._buffer[: key.end()] + b"]}"):
                    self._consume(key.end())
                    return True
                keys.append(key.end())
            length = len(self._buffer)
            self._fill_within_limit()
            has_grown = len(self._buffer) > length
        if start := next((key for key in keys if _OBJECT_START.match(self._buffer, key)), None):
            self._add_broken_metadata(self._buffer[:start])
            self._consume(start)
        return start is not None

    def _read_piece(self) -> bool:
        """Decodes the buffer up to a boundary near its end. Returns whether the array of events ended."""
        near_end = max(0, len(self._buffer) - _LAST_EVENTS_BYTES)
        if boundary := BOUNDARY.search(self._buffer, near_end) or _last(BOUNDARY.finditer(self._buffer)):
            return self._read_up_to(boundary.start() + 1, boundary.end() - 1)
        return False

    def _read_up_to(self, cut: int, following: int | None = None) -> bool:
        try:
            events = decode_events(b"".join((b"[", memoryview(self._buffer)[:cut], b"]")))
        except DECODE_ERRORS:
            return self._walk(final=False)
        if events and may_end_in_its_name(events[-1]):
            return self._walk(final=False)
        self._trace.add_events(events)
        self._consume(following or cut)
        return False

    def _walk(self, final: bool) -> bool:
        used, closed = walk(self._buffer, self._offset, self._trace, final)
        self._consume(used)
        return closed

    def _salvage_end(self) -> None:
        if self._walk(final=True):
            self._read_tail()
        elif not self._bare and not self._trace.has_serious_damage:
            self._trace.add_damage(self._offset, "it ends before its list of events does", serious=True)

    def _read_tail(self) -> None:
        """Reads the top-level keys that follow the array of events."""
        while self._fill_within_limit():
            pass
        tail = self._buffer
        if not self._exhausted:
            self._refuse_long_event()
        elif self._add_document(b'{"traceEvents":[]' + tail + (b"}" if self._bare else b"")):
            pass
        elif _EVENT_FIELD.search(tail) or b"\0" in tail:
            self._trace.add_damage(self._offset, "events or NUL bytes follow the end of its list", serious=True)
        else:
            self._add_broken_metadata(tail)

    def _add_document(self, text: bytes) -> bool:
        """Adds the events and metadata of `text`, and returns True, if it decodes as a whole trace."""
        try:
            document = decode_document(text)
        except DECODE_ERRORS:
            return False
        if document.events is None:
            return False
        self._trace.add_events(document.events)
        self._trace.add_metadata(read_metadata(document))
        return True

    def _add_broken_metadata(self, text: bytes) -> None:
        self._trace.add_damage(self._offset, "its metadata is not valid JSON", serious=False)
        self._trace.add_metadata(salvage_metadata(text))

    def _reject(self) -> None:
        """Notes that no events were found, and whether the file is some other JSON or an unreadable trace."""
        while self._fill_within_limit():
            pass
        self._trace.is_trace = False
        if self._trace.damage:
            return
        is_other = _is_json(self._buffer) if _TRACE_KEY.search(self._buffer) else _JSON_START.match(self._buffer)
        if is_other:
            self._trace.other_content = "JSON that is not a trace"
        if foreign := foreign_format(self._buffer):
            problem = f"it is {foreign}"
        elif not self._exhausted:
            problem = f"no list of events starts in its first {MAX_EVENT_BYTES >> 20} MB"
        else:
            problem = "it holds no list of events" if self._buffer.strip() else "it is empty"
        self._trace.add_damage(0, problem, serious=True)

    def _refuse_long_event(self) -> bool:
        problem = f"an event, or the metadata, is longer than the limit of {MAX_EVENT_BYTES >> 20} MB"
        self._trace.add_damage(self._offset, problem, serious=True)
        return False

    def _fill_within_limit(self) -> bool:
        return len(self._buffer) <= MAX_EVENT_BYTES and self._fill()

    def _fill(self) -> bool:
        """Reads more into the buffer, and returns whether there may be more to read.

        The amount grows with the buffer, so that a long event is not scanned over and over.
        """
        parts, wanted = [self._buffer], max(1, min(len(self._buffer) // 2, MAX_EVENT_BYTES // 8))
        try:
            for chunk in self._chunks:
                parts.append(chunk)
                if (wanted := wanted - len(chunk)) <= 0:
                    break
        except UnreadableError as error:
            self._trace.add_damage(self._offset + sum(map(len, parts)), str(error), serious=True)
        self._buffer = b"".join(filter(None, parts))
        self._exhausted = wanted > 0
        return not self._exhausted

    def _consume(self, length: int) -> None:
        self._buffer = self._buffer[length:]
        self._offset += length


def is_bare_array(head: bytes) -> bool:
    return bool(_BARE_ARRAY.match(head.removeprefix(codecs.BOM_UTF8)))


def _is_json(text: bytes) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except DECODE_ERRORS:
        return False
    return True


def _last(matches: Iterator[re.Match[bytes]]) -> re.Match[bytes] | None:
    return max(matches, key=re.Match.start, default=None)
