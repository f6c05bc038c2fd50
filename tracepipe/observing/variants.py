"""Decides whether files like `model_1` and `model_2` are rounds of one benchmark, or separate benchmarks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tracepipe.observing.recording import NEAREST, Recording
from tracepipe.observing.round_sets import ReadFile, RoundSet


class _Work(NamedTuple):
    """A summary of the work in one file."""

    operators: frozenset[int]
    """The hash of each round's host operators."""
    launches: frozenset[tuple[str, tuple[int, ...]]]
    """The name and grid of each recorded launch."""
    has_gaps: bool
    """Whether a kernel's launch call has no device event."""

    def is_like(self, other: "_Work") -> bool:
        """Whether two files may do the same work. A loss only removes launches, so a subset counts as the same."""
        is_part = (
            self.launches <= other.launches or other.launches <= self.launches or (self.has_gaps and other.has_gaps)
        )
        return is_part and not self.operators.isdisjoint(other.operators)


def are_rounds(observed: Sequence[tuple[RoundSet, Recording]]) -> bool:
    """Whether the files of one series and rank are rounds.

    Steps may vary, so it is enough that most files are like at least one other.
    """
    operators, lossy = defaultdict(set), set()
    launches: dict[ReadFile, set[tuple[str, tuple[int, ...]]]] = defaultdict(set)
    for round_set, recording in observed:
        for observation in recording.observations:
            own = {(launch.name, launch.grid) for launch in observation.tally if not launch.is_gap}
            for read in {round_set.origins[index] for index in observation.rounds} if own else ():
                operators[read].add(observation.operators)
                launches[read] |= own
                lossy.update([read] * bool(observation.kernel_gaps))
    files = Counter(_Work(frozenset(operators[read]), frozenset(launches[read]), read in lossy) for read in launches)
    fullest = sorted(files, key=lambda work: -len(work.launches))[:NEAREST]
    alike = {work for work, count in files.items() if count > 1}
    alike.update(
        each for work in files for other in fullest if work != other and work.is_like(other) for each in (work, other)
    )
    return files.total() < 2 or 2 * sum(files[work] for work in alike) > files.total()
