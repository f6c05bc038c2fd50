"""The report for a ticket, a pull request or `$GITHUB_STEP_SUMMARY`."""

import re

from tracepipe.names import clipped
from tracepipe.prose import printable
from tracepipe.reports.document import Block, Command, Heading, Headline, Item, Note, Table
from tracepipe.reports.outline import Result, outline
from tracepipe.reports.view import View

MAX_CHARACTERS = 30_000
"""A report of this length fits in a comment on GitHub, GitLab or Jira."""

_MARK = "<!-- tracepipe -->"
_CUT = "The rest is left out to fit a ticket. The JSON has it all."
_LONGEST_TEXT = 1500
_LONGEST_NAME = 160
_PLAIN_WORD = re.compile(r"(?!www\.|--)[A-Za-z0-9.,'%+/()-]*[;:]?")
_WORD = re.compile(r"(\(?)([^ ]+?)([.,;:)]*)(?= |$)")
_BACKTICKS = re.compile("`+")


def render(result: Result, view: View) -> str:
    parts, room = [_MARK], MAX_CHARACTERS - len(_MARK) - len(_CUT) - 8
    for block in outline(result, for_ticket=True, by_operator=view.by_operator):
        text = _block(block)
        if (room := room - len(text.encode("utf-16-le")) // 2 - 2) < 0:  # Jira counts UTF-16 code units
            parts.append(_CUT)
            break
        parts.append(text)
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> str:
    match block:
        case Headline(word, _, text):
            return f"## {word}: {_prose(text)}"
        case Heading(text):
            return f"### {_prose(text)}"
        case Note(text):
            return _prose(text)
        case Item(label, _, title, text):
            return f"**{label}**: {_prose(title)}<br>{_prose(text)}"
        case Command(text):
            return f"{_fence(text, 3)}sh\n{clipped(printable(text), _LONGEST_TEXT)}\n{_fence(text, 3)}"
        case Table():
            return _table(block)


def _table(table: Table) -> str:
    has_notes = any(row.note for row in table.rows)
    lines = [
        [_prose(column.title) for column in table.columns] + [""] * has_notes,
        ["--:" if column.kind == "number" else "---" for column in table.columns] + ["---"] * has_notes,
    ]
    for row in table.rows:
        name, *cells = [_prose(cell) for cell in row.cells]
        if name and not row.summary:
            name = _code(clipped(printable(row.cells[0]), _LONGEST_NAME))
        if row.tone == "bad":
            cells = [f"**{c}**" if k.kind == "status" else c for k, c in zip(table.columns[1:], cells, strict=True)]
        lines.append([name, *cells] + [_prose(row.note)] * has_notes)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _prose(text: str) -> str:
    """Puts backticks around each word that Markdown could take for markup, a link or a mention."""

    def guarded(word: re.Match[str]) -> str:
        return word[0] if _PLAIN_WORD.fullmatch(word[0]) else word[1] + _code(word[2]) + word[3]

    return _WORD.sub(guarded, clipped(printable(text), _LONGEST_TEXT))


def _code(text: str) -> str:
    padding = " " if "`" in text else ""
    return f"{_fence(text, 1)}{padding}{text}{padding}{_fence(text, 1)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
