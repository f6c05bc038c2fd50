"""What the terminal and Markdown reports are made of. Each of the two only supplies its punctuation."""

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
    """A finding, or the like: `label` is our own word, and the rest may hold users' text."""

    label: str
    tone: Tone
    title: str
    text: str


class Command(Struct):
    text: str


class Column(NamedTuple):
    """A `name` is shown whole. A `kernel` is shortened, and a `status` takes its row's tone."""

    title: str
    kind: Literal["name", "kernel", "status", "text", "number"] = "number"


class Row(NamedTuple):
    """In a `summary` row, the first cell is our own words and no name."""

    cells: Sequence[str]
    tone: Tone = "plain"
    note: str = ""
    summary: bool = False


class Table(Struct):
    """The first column is the one that gives way when space is short."""

    columns: list[Column]
    rows: list[Row]


Block = Headline | Heading | Note | Item | Command | Table


def first(items: Sequence[_T], most: int, noun: str) -> tuple[Sequence[_T], list[Note]]:
    """The first few, and a note that owns up to the others."""
    rest = counted(len(items) - most, f"more {noun}")
    return items[:most], [Note(f"Not shown: {rest}. The JSON has them all.")] * (len(items) > most)
