"""The parts of a benchmark's section, as the page's scripts receive them.

Python decides all wording, formats all numbers and places all boxes. The scripts only turn these blocks into elements:
`sections.js` has a function for each type of block, and `tables.js` one for each type of column.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from tracepipe.prose import counted, duration, printable
from tracepipe.reports import document
from tracepipe.reports.document import Tone

ROWS_AT_FIRST = 25
"""A longer table shows this many rows, and a button for the others."""

LaunchState = Literal["recorded", "missing", "doubtful", "extra"]


class Box(NamedTuple):
    """One launch, or several, in a picture. `left` and `width` are percentages of the picture's width.

    The box shows the first of its `labels` that fits into it.
    """

    state: LaunchState
    left: float
    width: float
    tooltip: str
    labels: Sequence[str]


class Strip(Struct):
    """The launches of one round. It is `width` percent of the longest round, and has a box at each difference."""

    width: float
    is_hatched: bool
    boxes: list[Box]


class _Tagged(Struct, tag=str.lower, omit_defaults=True):
    """In JSON, each subclass has its own name in lower case as its `type`."""


class Names(_Tagged):
    """A column of names. A click on one shows its entry of `full_names`, and its note is printed under it."""

    title: str
    cells: Sequence[str]
    full_names: Sequence[str] = ()
    notes: Sequence[str] = ()


class Texts(_Tagged):
    """A column of text. It is sorted by `keys`, if there are any. `links` holds the anchor that each cell leads to.

    On a narrow screen, the column that `is_main` stays beside the name, and the others move below it.
    If `full_bar` is set, each cell has a bar, which fills the cell when its key is that large.
    """

    title: str
    cells: Sequence[str]
    keys: Sequence[int] = ()
    is_number: bool = False
    is_main: bool = False
    full_bar: int = 0
    links: Sequence[str] = ()


class Strips(_Tagged):
    """A column of strips. Most rounds look alike, so `cells` holds indexes into `strips`.

    `launch_width` is the percentage that one launch takes, or 0 if there are too many to show them one by one.
    """

    title: str
    cells: list[int]
    strips: list[Strip]
    launch_width: float


class Bars(_Tagged):
    """A column of bars, as percentages. A faulty round's recorded time lies on top of its corrected time."""

    title: str
    cells: list[int]
    corrected: list[int]


Column = Names | Texts | Strips | Bars


class Table(_Tagged):
    """`name` is its CSS class, and `tones` colours its rows. `show_all` is the text of the button for a long table."""

    name: str
    columns: list[Column]
    tones: Sequence[Tone] = ()
    is_sortable: bool = False
    rows_at_first: int = 0
    show_all: str = ""


class Heading(_Tagged):
    text: str


class Note(_Tagged):
    text: str


class Message(_Tagged):
    """A finding."""

    severity: str
    tone: Tone
    text: str


class Legend(_Tagged):
    """Each entry is the CSS class of a colour sample, and what that colour means."""

    entries: list[tuple[str, str]]


class Plot(_Tagged):
    """`paths` maps CSS classes to SVG paths, as `plots.py` makes them. The other texts label the ends of the axes."""

    points: int
    paths: dict[str, str]
    top: str
    bottom: str
    axis: list[str]


class Timeline(_Tagged):
    """Each lane is a title and its boxes. `axis` holds the texts under the left end, the middle and the right end."""

    lanes: list[tuple[str, list[Box]]]
    axis: list[str]


class Include(_Tagged):
    """Stands for the blocks of another part, so that the tables that all ranks of a benchmark show are stored once."""

    anchor: str


Block = Table | Heading | Note | Message | Legend | Plot | Timeline | Include


class Summary(Struct):
    """The line that a closed section shows. Each of the `alerts` is a tone, and a few words about a finding."""

    status: str
    tone: Tone
    title: str
    facts: str
    alerts: list[tuple[Tone, str]]


class Part(Struct, omit_defaults=True):
    """A benchmark's section or, if it has no summary, blocks that several sections include."""

    anchor: str
    blocks: list[Block]
    summary: Summary | None = None
    is_open: bool = False


def time_column(title: str, times_ns: Sequence[int], is_main: bool = False) -> Texts:
    return Texts(title, list(map(duration, times_ns)), times_ns, is_number=True, is_main=is_main)


def folded(table: Table, noun: str) -> Table:
    """Gives a long table a button, so that it shows only its first rows until the reader asks for all."""
    if (rows := len(table.columns[0].cells)) > ROWS_AT_FIRST:
        table.rows_at_first, table.show_all = ROWS_AT_FIRST, f"Show all {counted(rows, noun)}"
    return table


def printable_all(texts: Iterable[str]) -> list[str]:
    return list(map(printable, texts))


def from_document(name: str, table: document.Table, main_column: str) -> Table:
    """Converts a table that the terminal or Markdown report also has. `main_column` is the title of its time."""
    names, *others = zip(*(row.cells for row in table.rows), strict=True)
    columns: list[Column] = [Names(table.columns[0].title, printable_all(names))]
    for column, cells in zip(table.columns[1:], others, strict=True):
        columns.append(Texts(column.title, cells, (), column.kind == "number", column.title == main_column))
    return Table(name, columns, [row.tone for row in table.rows])
