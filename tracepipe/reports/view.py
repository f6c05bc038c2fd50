"""How a user wants a result shown. Each output heeds what applies to it."""

from typing import NamedTuple


class View(NamedTuple):
    width: int = 80
    color: bool = False
    by_operator: bool = False
