"""A print added to an executor: `launching kernels, NAME`, or any line that a user's pattern describes."""

import re
from functools import lru_cache

from tracepipe.logs.listing import Listing, LogFormat, as_names

_LINE = re.compile(r"launching kernels,(.*)")
_MANGLED = re.compile(r"_Z[\w$.]+")
_SIGNATURE = re.compile(r"void |\(anonymous namespace\)::|[A-Za-z_][\w:]*(?:<|\()")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w$.:]*")
_BRACKET = re.compile(r"[<>()]")


@lru_cache(1 << 16)
def leading_name(text: str) -> str:
    """The kernel name that the text starts with, and nothing else of the line."""
    text = text.strip()
    if mangled := _MANGLED.match(text):
        return mangled[0]
    if _SIGNATURE.match(text) and (end := _signature_end(text)):
        return text[:end]
    return identifier[0] if (identifier := _IDENTIFIER.match(text)) else ""


def _signature_end(text: str) -> int | None:
    """Where a C++ signature ends: all its brackets are closed, and neither `::` nor `(` follows.

    Inside parentheses, `<` and `>` are not counted, as they may be operators.
    """
    parentheses = angles = 0
    for bracket in _BRACKET.finditer(text):
        parentheses += (bracket[0] == "(") - (bracket[0] == ")")
        angles += 0 if parentheses else (bracket[0] == "<") - (bracket[0] == ">")
        if parentheses == angles == 0 and not text.startswith(("::", "("), bracket.end()):
            return bracket.end()
    return None


def _pick(text: str) -> list[str]:
    return list(map(leading_name, _LINE.findall(text)))


def _parse(picked: list[str]) -> list[Listing]:
    return [Listing(list(filter(None, picked)))]


PRINT = LogFormat("print", "launching kernels,", _pick, _parse)


def custom_print(pattern: str) -> LogFormat:
    """The format for `--log-pattern`. The kernel's name is the group `name`, or the first group, or the whole match."""
    line = re.compile(pattern)
    group = line.groupindex.get("name", min(line.groups, 1))

    def pick(text: str) -> list[str]:
        matches = (match for each in text.split("\n") for match in line.finditer(each.strip()))
        return [name for match in matches if (name := (match[group] or "").strip())]

    return LogFormat("print", "", pick, as_names)
