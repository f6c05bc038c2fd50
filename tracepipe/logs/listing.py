"""What a log format must provide, and the lists of launches that it gives."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

WILDCARD = "*"
"""Listed in place of a name, this says that kernels which the log cannot name may run too."""

Grid = tuple[int, ...]


class Listing(Struct):
    """Launches in the order in which they were logged. If `exact`, they are one call's, without warm-up or repeats.

    If `is_tentative`, the file may list something other than kernels, and counts as a log only if a trace has these
    names.
    """

    names: list[str]
    grids: list[Grid] | None = None
    exact: bool = False
    round: int | None = None
    rank: int | None = None
    is_tentative: bool = False


class LogFormat(Struct, frozen=True):
    """How to read one format. Reading starts at the first block of text that contains `mark`.

    `pick` is called for each block, and gives the parts that matter. `parse` then gets all that was picked. Equal parts
    are stored once, so they must be hashable, and should leave out what changes from line to line, such as a time.
    """

    name: str
    mark: str
    pick: Callable[[str], list[Any]]
    parse: Callable[[list[Any]], Iterable[Listing]]


def three_dimensions(grid: Sequence[int]) -> Grid:
    """Pads a grid to three dimensions, as traces write it. An unknown grid stays empty."""
    return (*grid, 1, 1)[:3] if grid else ()


def as_names(picked: list[str]) -> list[Listing]:
    """The `parse` of a format whose `pick` finds the names themselves."""
    return [Listing(picked)]
