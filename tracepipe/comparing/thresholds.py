"""The thresholds that a user gave: one for all benchmarks, and others by pattern."""

import math
import re
from collections.abc import Iterable, Mapping

from tracepipe.errors import TracepipeError

Threshold = float | Mapping[str, float] | None
"""In percent. A mapping goes from a pattern of benchmark names to a threshold, and its key "" stands for all others."""


def as_share(percent: float) -> float:
    if not 0 < percent < math.inf:
        raise TracepipeError("--threshold must be more than 0%")
    return percent / 100


class Thresholds:
    def __init__(self, threshold: Threshold) -> None:
        given = threshold if isinstance(threshold, Mapping) else {} if threshold is None else {"": threshold}
        self._by_pattern = {pattern: as_share(percent) for pattern, percent in given.items()}
        self.general = self._by_pattern.pop("", None)

    def of(self, name: str) -> float | None:
        """The share for this benchmark. Of the patterns that match, the last one counts."""
        shares = [share for pattern, share in self._by_pattern.items() if _matches(pattern, name)]
        return shares[-1] if shares else self.general

    def unmatched(self, names: Iterable[str]) -> list[str]:
        names = list(names)
        return [pattern for pattern in self._by_pattern if not any(_matches(pattern, name) for name in names)]


def _matches(pattern: str, name: str) -> bool:
    """A part of the name matches as it stands, as pytest's brackets would keep it from matching as a regex."""
    try:
        return pattern in name or bool(re.search(pattern, name))
    except re.error:
        return False
