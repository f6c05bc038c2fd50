"""Sorts runs by when they were recorded."""

from collections.abc import Sequence
from datetime import datetime


def recording_order(times: Sequence[datetime | None]) -> list[int]:
    """Returns the runs' indexes, oldest first. A run with no time keeps its place, and ties keep their order."""
    dated = iter(sorted((time.timestamp(), index) for index, time in enumerate(times) if time))
    return [next(dated)[1] if time else index for index, time in enumerate(times)]
