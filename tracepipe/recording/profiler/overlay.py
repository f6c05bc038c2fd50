"""Stands in for one of torch's native objects, whose attributes cannot be set."""

from typing import Any


class Overlay:
    """The object `base`, with some attributes replaced."""

    def __init__(self, base: object, **replaced: object) -> None:
        vars(self).update(replaced, _base=base)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_base"), name)
