"""Counts the launches in a sequence that may be millions long, and that hundreds of ranks may ask about."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tracepipe.observing.observations import Counts
from tracepipe.traces.arrays import Ints

CACHED_SEQUENCES = 32
"""How many sequences a cache keeps results for. A benchmark asks about a few logs and the units found in them."""


def code_points(sequence: str) -> NDArray[np.uint32]:
    return np.frombuffer(sequence.encode("utf-32-le", "surrogatepass"), np.uint32)


@lru_cache(CACHED_SEQUENCES)
def launch_counts(sequence: str) -> Ints:
    """How often the sequence has each character, by code point."""
    return np.bincount(code_points(sequence))


def launches_in_common(sequence: str, times: int, counts: Counts) -> int:
    """How many of the counted launches the sequence has, if it is repeated so many times."""
    listed = launch_counts(sequence)
    return sum(min(count, times * int(listed[ord(code)])) for code, count in counts.items() if ord(code) < len(listed))
