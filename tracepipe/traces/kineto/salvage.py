"""The slow way through a piece that the typed decoder refused: event by event, past any damage."""

import json
import re
from typing import Any

import msgspec

from tracepipe.traces.kineto.categories import DISPENSABLE_CATEGORIES
from tracepipe.traces.kineto.collector import KinetoTrace
from tracepipe.traces.kineto.events import DECODE_ERRORS, Event, coerce_event, decode_event

_SEPARATORS = re.compile(r"[ \t\r\n,]*")
_NEXT_EVENT = re.compile(r'\}\s*,\s*(?=\{\s*"(?:ph|name|args|cat|bp)"\s*:)')
_NAME = re.compile(r'"name"\s*:\s*"(.*?)"\s*,\s*"(?:pid|tid|ph|cat|ts)"\s*:', re.DOTALL)
_CATEGORY = re.compile(r'"cat"\s*:\s*"(\w*)"')
_METADATA_EVENT = re.compile(r'"ph"\s*:\s*"M"')
_CUT = "it ends in the middle of an event"
_LONGEST_LITERAL = len("-Infinity")

_parse = json.JSONDecoder(strict=False).raw_decode


class _IncompleteError(Exception):
    """The event may go on in bytes that have not been read yet."""


def walk(data: bytes, offset: int, trace: KinetoTrace, final: bool) -> tuple[int, bool]:
    """Adds the events of `data`, which lies at `offset` of its file and starts between two events.

    Returns the bytes used up, and whether the array's `]` was the last of them. Unless `final`, an event that may
    need more bytes is left for the next call, so the result never depends on where pieces were cut.
    """
    text = data.decode("latin-1")  # a character for each byte, so positions are offsets
    events: list[Event] = []
    position = 0
    while (position := _skip_separators(text, position)) < len(text) and text[position] != "]":
        try:
            event, position = _next_event(text, position, offset, trace, final)
        except _IncompleteError:
            break
        if event is not None:
            events.append(event)
    trace.add_events(events)
    closed = text.startswith("]", position)
    return position + closed, closed


def _skip_separators(text: str, position: int) -> int:
    match = _SEPARATORS.match(text, position)
    assert match is not None
    return match.end()


def _next_event(text: str, start: int, offset: int, trace: KinetoTrace, final: bool) -> tuple[Event | None, int]:
    try:
        fields, end = _parse(text, start)
    except RecursionError:
        return None, _skip_damage(text, start, offset, trace, final, "an event is nested too deeply")
    except ValueError as error:
        if not _may_be_cut(error, text):
            return _repair(text, start, offset, trace, final)
        if not final:
            raise _IncompleteError from None
        trace.add_damage(offset + start, _CUT, serious=True)
        return None, len(text)
    if not isinstance(fields, dict):
        return None, _skip_damage(text, start, offset, trace, final, "unreadable bytes stand among its events")
    raw = text[start:end].encode("latin-1")
    try:
        return decode_event(raw), end
    except msgspec.ValidationError:
        pass
    except DECODE_ERRORS:
        trace.add_damage(offset + start, "an event holds bytes or values that JSON forbids", serious=False)
    return coerce_event(fields if raw.isascii() else _reparse(text[start:end])), end


def _may_be_cut(error: ValueError, text: str) -> bool:
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or error.pos >= len(text) - _LONGEST_LITERAL


def _repair(text: str, start: int, offset: int, trace: KinetoTrace, final: bool) -> tuple[Event | None, int]:
    """torch writes a name's quotes and backslashes bare."""
    region = text[start : _damage_end(text, start, final)]
    if (name := _NAME.search(region)) and _is_one_event(region):
        escaped = name[1].replace("\\", "\\\\").replace('"', '\\"')
        mended = region[: name.start(1)] + escaped + region[name.end(1) :]
        try:
            fields, end = _parse(mended)
        except (ValueError, RecursionError):
            fields = None
        if isinstance(fields, dict) and end > name.start(1) + len(escaped):
            trace.add_damage(offset + start, "a name holds bare quotes or backslashes", serious=False)
            return coerce_event(_reparse(mended[:end])), start + end - (len(mended) - len(region))
    return None, _skip_damage(text, start, offset, trace, final, None)


def _skip_damage(text: str, start: int, offset: int, trace: KinetoTrace, final: bool, problem: str | None) -> int:
    end = _damage_end(text, start, final)
    region = text[start:end]
    if "\0" in region:
        trace.add_damage(offset + start, "NUL bytes stand in place of events", serious=True)
    elif problem is not None:
        trace.add_damage(offset + start, problem, serious=True)
    elif end == len(text):
        trace.add_damage(offset + start, _CUT, serious=True)
    elif _is_dispensable(region, trace):
        trace.add_damage(offset + start, "a host event is not valid JSON", serious=False)
    else:
        trace.add_damage(offset + start, "an event is not valid JSON", serious=True)
    return end


def _damage_end(text: str, start: int, final: bool) -> int:
    if following := _NEXT_EVENT.search(text, start):
        return following.end()
    if final:
        return len(text)
    raise _IncompleteError


def _is_one_event(region: str) -> bool:
    return region.startswith("{") and "\0" not in region and region.count('"ts"') <= 1 and region.count('"ph"') == 1


def _is_dispensable(region: str, trace: KinetoTrace) -> bool:
    if not _is_one_event(region) or '"correlation"' in region:
        return False
    if (name := _NAME.search(region)) and trace.marker.search(name[1]):
        return False
    category = _CATEGORY.search(region)
    return category[1] in DISPENSABLE_CATEGORIES if category else bool(_METADATA_EVENT.search(region))


def _reparse(latin: str) -> dict[str, Any]:
    fields: dict[str, Any] = _parse(latin.encode("latin-1").decode(errors="replace"))[0]
    return fields
