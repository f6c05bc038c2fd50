"""The geometry of a plot of times, for the rounds of a benchmark and for the runs of a history."""

from collections.abc import Iterable

_HEIGHT = 99
_LEAST_RANGE = 0.1
"""A plot spans at least this share of the time, so that the noise of a steady benchmark looks as small as it is."""

Point = tuple[int, int | None]
"""The position of a round or run, counted from 0, and its time if it has one."""


class Scale:
    """Makes SVG paths in which x is a point's position, and y runs from 0 at `top_ns` to 99 at `bottom_ns`."""

    def __init__(self, times_ns: Iterable[int | None]) -> None:
        known = [time for time in times_ns if time] or [1]
        longest, shortest = max(known), min(known)
        margin = max(0, _LEAST_RANGE * longest - (longest - shortest)) / 2
        self.top_ns, self.bottom_ns = longest + margin, shortest - margin

    def y(self, time_ns: int | None) -> int:
        """A point without a time lies on the bottom edge."""
        return round(_HEIGHT * (self.top_ns - time_ns) / (self.top_ns - self.bottom_ns)) if time_ns else _HEIGHT

    def line(self, points: Iterable[Point]) -> str:
        coordinates = " ".join([f"{x} {self.y(time)}" for x, time in points])
        return f"M{coordinates}h0" if coordinates else ""

    def dots(self, points: Iterable[Point]) -> str:
        """Each dot is a line of no length, which the style sheet gives round ends."""
        return "".join([f"M{x} {self.y(time)}h0" for x, time in points])
