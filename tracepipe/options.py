"""The options that decide what a report says."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, get_args

from msgspec import Struct

from tracepipe.errors import TracepipeError

Metric = Literal["busy", "sum", "span"]
Ignored = Callable[[str], bool]


class Options(Struct, frozen=True):
    """How inputs are read and timed."""

    logs: tuple[str, ...] = ()
    expect: str | None = None
    log_pattern: str | None = None
    round_marker: str | None = None
    ignore: tuple[str, ...] = ()
    metric: Metric = "busy"
    whole_files: bool = False

    def __post_init__(self) -> None:
        if self.metric not in get_args(Metric):
            raise TracepipeError(f"--metric {self.metric!r} must be busy, sum or span")
        if self.whole_files and self.round_marker:
            raise TracepipeError("--whole-files keeps each file as one round, so --round-marker cannot go with it")
        patterns = [("--log-pattern", self.log_pattern), ("--round-marker", self.round_marker)]
        for flag, pattern in patterns + [("--ignore", pattern) for pattern in self.ignore]:
            try:
                re.compile(pattern or "")
            except re.error as error:
                raise TracepipeError(f"{flag} {pattern!r} is not a regular expression: {error}") from None
            if pattern == "":
                raise TracepipeError(f"{flag} is empty, and would match everything")


class ListingOptions(Options, frozen=True):
    """The options of an analysis that also keeps every event, for `tracepipe.events`."""


def ignoring(patterns: Sequence[str]) -> Ignored:
    """Returns a function that says whether a kernel's name matches one of the `--ignore` patterns."""
    searches = [re.compile(pattern).search for pattern in patterns]
    return cache(lambda name: any(search(name) for search in searches))
