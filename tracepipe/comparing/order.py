"""The order of runs in time."""

from collections.abc import Sequence
from datetime import datetime


def recording_order(times: Sequence[datetime | None]) -> list[int]:
    """The runs' indexes, oldest first. A run keeps its place if its time is unknown, and equal ones their order."""
    dated = iter(sorted((time.timestamp(), index) for index, time in enumerate(times) if time))
    return [next(dated)[1] if time else index for index, time in enumerate(times)]
