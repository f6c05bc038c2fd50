"""The options that decide what a report says."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from msgspec import Struct

from tracepipe.errors import TracepipeError

DEFAULT_ROUND_MARKER = r"^(?:ProfilerStep#|round )(\d+)$"

Ignored = Callable[[str], bool]


class Options(Struct, frozen=True):
    """How inputs are read and timed."""

    logs: tuple[str, ...] = ()
    expect: str | None = None
    log_pattern: str | None = None
    round_marker: str | None = None
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        patterns = [("--log-pattern", self.log_pattern), ("--round-marker", self.round_marker)]
        for flag, pattern in patterns + [("--ignore", pattern) for pattern in self.ignore]:
            try:
                re.compile(pattern or "")
            except re.error as error:
                raise TracepipeError(f"{flag} {pattern!r} is not a regular expression: {error}") from None
            if pattern == "":
                raise TracepipeError(f"{flag} is empty, and would match everything")


def ignoring(patterns: Sequence[str]) -> Ignored:
    """Says of a kernel's name whether `--ignore` covers it."""
    searches = [re.compile(pattern).search for pattern in patterns]
    return cache(lambda name: any(search(name) for search in searches))
