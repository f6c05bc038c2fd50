"""The headings, notes and tables that a report is made of. Each output format draws them in its own way."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

from msgspec import Struct

from tracepipe.prose import counted

_T = TypeVar("_T")

Tone = Literal["good", "bad", "warn", "plain"]


class Headline(Struct):
    word: str
    tone: Tone
    text: str


class Heading(Struct):
    text: str


class Note(Struct):
    text: str


class Item(Struct):
    """A finding. `label` is its severity. `title` and `text` may hold users' text, so they need escaping."""

    label: str
    tone: Tone
    title: str
    text: str


class Command(Struct):
    text: str


class Column(NamedTuple):
    """A `name` comes from the user, a `status` is coloured by its row's tone, and a `number` is right-aligned."""

    title: str
    kind: Literal["name", "status", "text", "number"] = "number"


class Row(NamedTuple):
    """In a `summary` row, the first cell holds words such as `3 other kernels` instead of a name."""

    cells: Sequence[str]
    tone: Tone = "plain"
    note: str = ""
    summary: bool = False


class Table(Struct):
    """When a terminal is too narrow, a long cell of the first column moves to a line of its own."""

    columns: list[Column]
    rows: list[Row]


Block = Headline | Heading | Note | Item | Command | Table


def first(items: Sequence[_T], most: int, noun: str) -> tuple[Sequence[_T], list[Note]]:
    """The first `most` items, and a note of how many were left out, if any were."""
    rest = counted(len(items) - most, f"more {noun}")
    return items[:most], [Note(f"Not shown: {rest}. The JSON has them all.")] * (len(items) > most)
