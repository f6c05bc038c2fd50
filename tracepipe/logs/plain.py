"""Reads a list that the user gave: plain names, a JSON array of names, or JSON Lines with `name` or `kernel`."""

import re
from typing import Any

import msgspec
import orjson

from tracepipe.errors import UnreadableError
from tracepipe.logs.json_lines import Launch, listings
from tracepipe.logs.listing import WILDCARD, Listing
from tracepipe.logs.prints import leading_name

_COPY_OR_FILL = re.compile(r"Mem(cpy \w+|set)( \(.*\))?")


def read_plain(text: str) -> list[Listing]:
    """Raises UnreadableError at the first line that is not a kernel name, so prose is never mistaken for a list."""
    if text.lstrip().startswith("["):
        try:
            return listings(_launch(item, f"item {number}") for number, item in enumerate(orjson.loads(text), 1))
        except orjson.JSONDecodeError:
            pass
    launches: dict[str, Launch] = {}
    ordered = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            if line not in launches:
                launches[line] = _line(line, f"line {number}")
            ordered.append(launches[line])
    return listings(ordered)


def _line(line: str, place: str) -> Launch:
    if line.startswith(("{", '"')):
        try:
            return _launch(orjson.loads(line), place)
        except orjson.JSONDecodeError:
            raise UnreadableError(f"{place} is not valid JSON") from None
    if line == WILDCARD or leading_name(line) == line or _COPY_OR_FILL.fullmatch(line):
        return Launch(line)
    raise UnreadableError(f"{place} is not a kernel name")


def _launch(item: Any, place: str) -> Launch:
    fields = {"name": item.get("kernel"), **item} if isinstance(item, dict) else {"name": item}
    try:
        return msgspec.convert(fields, Launch, strict=False)
    except msgspec.ValidationError:
        raise UnreadableError(f"{place} is not a launch") from None
