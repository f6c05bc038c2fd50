"""Finds the end of a name that torch wrote without escapes.

Such a name may hold any bytes, since a Python frame can be named by freed memory. Its quotes and braces therefore mean
nothing, and it ends where the fields begin that Kineto writes after every name.
"""

import math
import re

from tracepipe.traces.kineto.events import Event

NEXT_EVENT = re.compile(r'\}\s*,\s*(?=\{\s*"(?:ph|name|args|cat|bp)"\s*:)')

HOLE = "\0" * len('","pid":0,"tid":0,"ts":0},{"ph":"X","name":"')
"""So many NUL bytes could reach from one event's name into another's, and hide what lay between."""

_BEFORE_NAME = re.compile(r'\{(?:\s*"(?:ph|cat|s)"\s*:\s*"\w*"\s*,)+\s*"name"\s*:\s*"')
_ID = r'\s*:\s*(?:-?\d+|"[^"]*")\s*,\s*'
_AFTER_NAME = rf'"(?P<own_fields>\s*,\s*"pid"{_ID}"tid"{_ID}"ts"\s*:)'
_BEFORE_ANOTHER_NAME = r'"(?:ph|cat)"\s*:\s*"\w*"\s*,\s*"name"\s*:'
_NAME_STOP = re.compile(f"{_AFTER_NAME}|{_BEFORE_ANOTHER_NAME}")
_ESCAPED_TEXT = re.compile(r'(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')


class IncompleteError(Exception):
    """The event may go on in bytes that have not been read yet."""


def bare_name(text: str, start: int, final: bool) -> slice | None:
    """Where the name of the event at `start` lies, if it has bare quotes or backslashes.

    A name that seems to hold another event is none: the file may have lost the bytes that ended it.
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
    """A name that holds `"}` seems to close its event, which then lacks the time that follows the name."""
    return isinstance(event, Event) and math.isnan(event.ts)
