"""Reads a piece that the fast decoder refused. It goes event by event, and repairs or skips what is damaged."""

import json
import re
from typing import Any

import msgspec
import orjson

from tracepipe.traces.kineto.bare_names import HOLE, NEXT_EVENT, IncompleteError, bare_name, may_end_in_its_name
from tracepipe.traces.kineto.categories import DISPENSABLE_CATEGORIES
from tracepipe.traces.kineto.collector import KinetoTrace
from tracepipe.traces.kineto.events import DECODE_ERRORS, Event, coerce_event, decode_event

_SEPARATING = " \t\r\n,"
_SEPARATORS = re.compile(f"[{_SEPARATING}]*")
_NAME = re.compile(r'"name"\s*:\s*"(.*?)"\s*,\s*"(?:pid|tid|ph|cat|ts)"\s*:', re.DOTALL)
_CATEGORY = re.compile(r'"cat"\s*:\s*"(\w*)"')
_METADATA_EVENT = re.compile(r'"ph"\s*:\s*"M"')
_CUT = "it ends in the middle of an event"
_NUL_BYTES = "it has NUL bytes where events should be"
_LONGEST_LITERAL = len("-Infinity")

# Unlike orjson, this parser accepts control bytes, and stops at the end of the first value.
_parse = json.JSONDecoder(strict=False).raw_decode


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
        except IncompleteError:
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
    if (name := bare_name(text, start, final)) and (read := _read_escaped(text, start, name, offset, trace, final)):
        return read
    try:
        fields, end = _parse(text, start)
    except RecursionError:
        return None, _skip_damage(text, start, offset, trace, final, "an event is nested too deeply")
    except ValueError as error:
        if not _may_be_cut(error, text):
            return _repair(text, start, offset, trace, final)
        if not final:
            raise IncompleteError from None
        trace.add_damage(offset + start, _CUT, serious=True)
        return None, len(text)
    if not isinstance(fields, dict):
        return None, _skip_damage(text, start, offset, trace, final, "it has unreadable bytes between events")
    if HOLE in text[start:end]:
        trace.add_damage(offset + start, _NUL_BYTES, serious=True)
        return None, end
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
    """Reads or skips an event that is not valid JSON.

    Its fields may not be in Kineto's order, so an unescaped name is taken to end at the first known field after it.
    """
    end = _damage_end(text, start, final)
    name = _NAME.search(text, start, end) if _is_one_event(text[start:end]) else None
    if name and (read := _read_escaped(text, start, slice(*name.span(1)), offset, trace, final)):
        return read
    return None, _skip_damage(text, start, offset, trace, final, None)


def _read_escaped(
    text: str, start: int, name: slice, offset: int, trace: KinetoTrace, final: bool
) -> tuple[Event, int] | None:
    """Reads an event as if its name had been escaped. Returns it and its end, or None if it is still not valid."""
    end = _damage_end(text, name.stop, final)
    before, after = text[start : name.start - 1], text[name.stop + 1 : end].rstrip(_SEPARATING)
    if _is_sound(text[start : name.stop + 1] + after):  # what seemed part of the name is a field of its own
        return None
    escaped = orjson.dumps(text[name].encode("latin-1").decode(errors="replace")).decode("latin-1")
    repaired = before + escaped + after
    try:
        event, length = decode_event(repaired.encode("latin-1")), len(repaired)
    except DECODE_ERRORS:
        try:
            length = _parse(repaired)[1]
        except (ValueError, RecursionError):
            return None
        event = coerce_event(_reparse(repaired[:length]))
    used_after_name = length - len(before) - len(escaped)
    if used_after_name <= 0 or HOLE in after[:used_after_name]:
        return None
    trace.add_damage(offset + start, "a name holds unescaped quotes or backslashes", serious=False)
    return event, name.stop + 1 + used_after_name


def _is_sound(latin: str) -> bool:
    try:
        return not may_end_in_its_name(decode_event(latin.encode("latin-1")))
    except DECODE_ERRORS:
        return False


def _skip_damage(text: str, start: int, offset: int, trace: KinetoTrace, final: bool, problem: str | None) -> int:
    end = _damage_end(text, start, final)
    region = text[start:end]
    if "\0" in region:
        trace.add_damage(offset + start, _NUL_BYTES, serious=True)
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
    if following := NEXT_EVENT.search(text, start):
        return following.end()
    if final:
        return len(text)
    raise IncompleteError


def _is_one_event(region: str) -> bool:
    return region.startswith("{") and "\0" not in region and region.count('"ts"') <= 1 and region.count('"ph"') == 1


def _is_dispensable(region: str, trace: KinetoTrace) -> bool:
    """Whether the damaged text is a single event that no time or round depends on."""
    if not _is_one_event(region) or '"correlation"' in region:
        return False
    if (name := _NAME.search(region)) and trace.marker.search(name[1]):
        return False
    category = _CATEGORY.search(region)
    return category[1] in DISPENSABLE_CATEGORIES if category else bool(_METADATA_EVENT.search(region))


def _reparse(latin: str) -> dict[str, Any]:
    fields: dict[str, Any] = _parse(latin.encode("latin-1").decode(errors="replace"))[0]
    return fields
