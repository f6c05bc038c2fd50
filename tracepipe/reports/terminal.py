"""The report for a terminal, a pipe or a CI log."""

import re
import textwrap
from collections.abc import Iterator

from rich.cells import cell_len

from tracepipe.prose import printable
from tracepipe.reports.document import Block, Command, Heading, Headline, Item, Note, Row, Table, Tone
from tracepipe.reports.outline import Result, outline
from tracepipe.reports.view import View

_STYLES = {"good": "1;32", "bad": "1;31", "warn": "1;33", "bold": "1", "dim": "2"}
_GAP = "  "
_NARROWEST_NAME = 16


def render(result: Result, view: View) -> str:
    printer = _Printer(max(view.width, 40), view.color)
    lines: list[str] = []
    previous = None
    for block in outline(result, for_ticket=False, by_operator=view.by_operator):
        is_attached = previous is None or isinstance(previous, Heading) or type(previous) is type(block) is Note
        lines += [""] * (not is_attached) + list(printer.lines(block))
        previous = block
    return "\n".join(lines) + "\n"


class _Printer:
    def __init__(self, width: int, color: bool) -> None:
        self._width = width
        self._color = color

    def lines(self, block: Block) -> Iterator[str]:
        match block:
            case Headline(word, tone, text):
                yield from self._labelled(word, tone, text)
            case Heading(text):
                yield from (self._styled(line, "bold") for line in self._wrapped(text))
            case Note(text) | Command(text):
                yield from self._wrapped(text)
            case Item(label, tone, title, text):
                yield from self._labelled(label, tone, title)
                yield from self._wrapped(text, "  ")
            case Table():
                yield from self._table(block)

    def _labelled(self, label: str, tone: Tone, text: str) -> list[str]:
        first, *rest = self._wrapped(f"{label}: {text}", hanging="  ")
        return [self._styled(label, tone) + first[len(label) :], *rest]

    def _table(self, table: Table) -> Iterator[str]:
        rows = [Row([column.title for column in table.columns], summary=True), *table.rows]
        cells = [list(map(printable, row.cells)) for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        room = max(_NARROWEST_NAME, self._width - sum(width + len(_GAP) for width in widths[1:]))
        heading, *names = (cell_len(line[0]) for line in cells)
        widths[0] = max([heading, *(width for width in names if width <= room)])

        for row, (name, *line) in zip(rows, cells, strict=True):
            if cell_len(name) > widths[0]:  # a name is never cut, so a long one gets a line of its own
                yield from self._wrapped(name)
                name = ""
            padded = [_padded(name, widths[0], is_right_aligned=False)]
            for column, width, cell in zip(table.columns[1:], widths[1:], line, strict=True):
                cell = _padded(cell, width, is_right_aligned=column.kind == "number")
                padded.append(self._styled(cell, row.tone) if column.kind == "status" else cell)
            text = _GAP.join(padded).rstrip()
            yield self._styled(text, "dim") if row is rows[0] else text
            yield from self._wrapped(row.note, " " * min(widths[0] + len(_GAP), self._width // 3))

    def _wrapped(self, text: str, indent: str = "", hanging: str = "") -> list[str]:
        room = self._width - len(indent + hanging)
        # A path too long for a line breaks after a slash, and not in the middle of a name.
        return textwrap.wrap(
            re.sub(rf"(?<!\S)(?=\S{{{room + 1}}})\S{{1,{room - 1}}}/", r"\g<0> ", printable(text)),
            self._width,
            initial_indent=indent,
            subsequent_indent=indent + hanging,
            break_on_hyphens=False,
        )

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color and style != "plain" else text


def _padded(text: str, width: int, is_right_aligned: bool) -> str:
    """Pads to a width in terminal columns, of which a Chinese character or an emoji takes two."""
    spaces = " " * (width - cell_len(text))
    return spaces + text if is_right_aligned else text + spaces
