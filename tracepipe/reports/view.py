"""How a user wants a result shown. Each output format uses the settings that apply to it."""

from typing import NamedTuple


class View(NamedTuple):
    width: int = 80
    color: bool = False
    by_operator: bool = False
