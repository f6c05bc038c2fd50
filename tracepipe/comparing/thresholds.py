"""The thresholds that a user gave: one for all benchmarks, and others by pattern."""

import math
import re
from collections.abc import Iterable, Mapping

from tracepipe.errors import TracepipeError

Threshold = float | Mapping[str, float] | None
"""A percentage, or a mapping from patterns of benchmark names to percentages, where the key "" covers all others."""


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
        """Returns this benchmark's threshold as a fraction. If several patterns match, the last one is used."""
        shares = [share for pattern, share in self._by_pattern.items() if _matches(pattern, name)]
        return shares[-1] if shares else self.general

    def unmatched(self, names: Iterable[str]) -> list[str]:
        names = list(names)
        return [pattern for pattern in self._by_pattern if not any(_matches(pattern, name) for name in names)]


def _matches(pattern: str, name: str) -> bool:
    """Matches as plain text or as a regex. The brackets in a pytest name would keep it from matching as a regex."""
    try:
        return pattern in name or bool(re.search(pattern, name))
    except re.error:
        return False
