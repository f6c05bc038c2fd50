"""Finds the unit of launches that a log repeats, when the log does not mark its rounds."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from tracepipe.pairing.counting import CACHED_SEQUENCES, launch_counts

_STARTS = 64
"""About how many positions of a long log are tried as the start of a run."""
_STEPS = 64
"""How many periods are tried from each of them."""


class Run(NamedTuple):
    """A stretch of the log in which `period` launches recur back to back."""

    start: int
    stop: int
    period: int

    @property
    def repeats(self) -> int:
        return (self.stop - self.start) // self.period


@lru_cache(CACHED_SEQUENCES)
def period_of(sequence: str) -> int:
    """The length of the shortest unit that makes up the whole sequence when repeated: 2 for `ababab`."""
    return (sequence * 2).find(sequence, 1) if len(sequence) > 1 else 1


@lru_cache(CACHED_SEQUENCES)
def find_runs(sequence: str, required: frozenset[str], anchor: str, longest: int) -> list[Run]:
    """The runs whose unit is at most `longest` and holds every required launch. `anchor` is a launch of the unit."""
    runs: list[Run] = []
    stride = max(1, len(sequence) // _STARTS) if sequence.count(anchor) > _STARTS else 1
    start = sequence.find(anchor)
    while start >= 0:
        found = list(_runs_from(sequence, start, required, longest))
        runs += found
        start = sequence.find(anchor, max([start + stride, *(run.stop for run in found)]))
    return list(dict.fromkeys(runs))


def outermost(runs: list[Run]) -> list[Run]:
    """Leaves out the runs that lie within a longer one. Those are loops inside a round, such as a model's layers."""
    return [
        run
        for run in runs
        if not any(
            other.period > run.period
            and other.start < run.stop
            and run.start < other.stop
            and other.stop - other.start > run.stop - run.start
            for other in runs
        )
    ]


def even_share(sequence: str, parts: int) -> str | None:
    """One of `parts` equal shares of the launches, for a log whose threads or ranks interleave at random."""
    if parts < 2 or len(sequence) % parts or ((counts := launch_counts(sequence)) % parts).any():
        return None
    return "".join(chr(code) * (count // parts) for code, count in enumerate(counts.tolist()))


def _runs_from(sequence: str, start: int, required: Collection[str], longest: int) -> Iterator[Run]:
    """The runs that pass through `start`, with the shortest period first.

    A longer period must also repeat the launch at which a shorter one stopped matching, which lets the search skip
    ahead.
    """
    firsts = [sequence.find(launch, start, start + longest) for launch in required]
    if -1 in firsts:
        return
    matched = period = max(firsts, default=start) - start + 1
    for _ in range(_STEPS):
        recurrence = sequence.find(sequence[start : start + matched], start + period, start + longest + matched)
        if recurrence < 0:
            return
        period = recurrence - start
        ahead = _matching_length(sequence, start, recurrence, 1)
        behind = _matching_length(sequence, start, recurrence, -1)
        if behind + ahead >= period:
            yield Run(start - behind, recurrence + ahead, period)
            ahead += period
        matched, period = ahead + 1, period + 1


def _matching_length(sequence: str, first: int, second: int, direction: int) -> int:
    """For how many launches the sequence is the same from two positions, going forwards (1) or backwards (-1)."""
    low, high = 0, len(sequence) - second if direction > 0 else first

    def agree(done: int, length: int) -> bool:
        offset = done if direction > 0 else -length
        return sequence.startswith(sequence[first + offset : first + offset + length - done], second + offset)

    step = 256
    while low < high:
        middle = min(low + step, high)
        if agree(low, middle):
            low, step = middle, step * 2
        else:
            high = middle - 1
            step = max(1, (middle - low) // 2)
    return low
