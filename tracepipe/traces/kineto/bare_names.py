"""Finds the end of a bare name, which is one that torch wrote into the JSON without escaping it.

Such a name may hold any bytes, since torch can read a Python frame's name from freed memory. Its quotes and braces
therefore mean nothing. It ends where the fields begin that Kineto writes after every name.
"""

import math
import re

from tracepipe.traces.kineto.events import Event

NEXT_EVENT = re.compile(r'\}\s*,\s*(?=\{\s*"(?:ph|name|args|cat|bp)"\s*:)')

HOLE = "\0" * len('","pid":0,"tid":0,"ts":0},{"ph":"X","name":"')
"""The shortest run of NUL bytes that could reach from one event's name into the next, and so hide an event."""

_BEFORE_NAME = re.compile(r'\{(?:\s*"(?:ph|cat|s)"\s*:\s*"\w*"\s*,)+\s*"name"\s*:\s*"')
_ID = r'\s*:\s*(?:-?\d+|"[^"]*")\s*,\s*'
_AFTER_NAME = rf'"(?P<own_fields>\s*,\s*"pid"{_ID}"tid"{_ID}"ts"\s*:)'
_BEFORE_ANOTHER_NAME = r'"(?:ph|cat)"\s*:\s*"\w*"\s*,\s*"name"\s*:'
_NAME_STOP = re.compile(f"{_AFTER_NAME}|{_BEFORE_ANOTHER_NAME}")
_ESCAPED_TEXT = re.compile(r'(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')


class IncompleteError(Exception):
    """The event may go on in bytes that have not been read yet."""


def bare_name(text: str, start: int, final: bool) -> slice | None:
    """Returns where the name of the event at `start` lies, or None unless it has unescaped quotes or backslashes.

    It also returns None if the name seems to contain another event, as the file may have lost the name's real end.
    """
    if not (before := _BEFORE_NAME.match(text, start)):
        return None
    stop = _NAME_STOP.search(text, before.end())
    if stop is None and not final:
        raise IncompleteError
    if stop is None or not stop["own_fields"]:
        return None
    name = text[before.end() : stop.start()]
    if _ESCAPED_TEXT.fullmatch(name) or HOLE in name or ('"ts"' in name and NEXT_EVENT.search(name)):
        return None
    return slice(before.end(), stop.start())


def may_end_in_its_name(event: Event) -> bool:
    """Whether the event lacks its time, as it does if `"}` inside its name made the decoder stop early."""
    return isinstance(event, Event) and math.isnan(event.ts)
