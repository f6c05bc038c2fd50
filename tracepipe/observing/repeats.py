"""Finds rounds that repeat one list of launches several times, as when a session holds unmarked steps."""

from collections.abc import Hashable

import numpy as np

from tracepipe.observing.observations import Launch, Observation
from tracepipe.observing.parts import split_into_parts
from tracepipe.traces.arrays import Ints
from tracepipe.traces.table import Role

_GAP = -1
_SAMPLES = 101


def count_repeats(observation: Observation) -> int:
    """Returns how many times the round repeats one list of launches, which is 1 if it does not repeat.

    A graph's replay counts as one launch, and a gap matches any launch.
    """
    if not observation.replays and not observation.gaps and 1 in observation.counts.values():
        return 1
    return len(_repeats(observation))


class Repeats:
    def __init__(self, observation: Observation) -> None:
        self._launches = observation.launches
        self._positions = _repeats(observation)

    def same_as(self, at: int) -> list[int]:
        """Returns the positions at which the launch at `at` was recorded, in the first `_SAMPLES` repeats."""
        column = int(np.searchsorted(self._positions.ravel(), at)) % self._positions.shape[1]
        return [each for each in self._positions[:_SAMPLES, column].tolist() if not self._launches[each].is_gap]


def _repeats(observation: Observation) -> Ints:
    """Returns the positions of the launches, with a row for each repeat.

    A fill call without a device event is left out, because it may have had no bytes to write.
    """
    outline, replays = split_into_parts(observation)
    symbols: dict[Hashable, int] = {}

    def symbol(identity: Hashable) -> int:
        return symbols.setdefault(identity, len(symbols))

    def of_launch(launch: Launch) -> int:
        return _GAP if launch.is_gap else symbol((launch.name, launch.grid))

    distinct = {launch: of_launch(launch) for launch in set(outline.launches)}
    sequence = np.fromiter(map(distinct.__getitem__, outline.launches), np.int64, len(outline.launches))
    positions = np.array(outline.positions[:-1], np.int64)
    starts = np.searchsorted(positions, [each.positions[0] for each in replays.values()])
    sequence[starts] = [symbol(each.content) for each in replays.values()]
    kept = ~np.isin(positions, [at for at in observation.gaps if observation.launches[at].call is Role.FILL_LAUNCH])
    sequence, positions = sequence[kept], positions[kept]
    lengths = np.arange(max(1, len(set(sequence.tolist()) - {_GAP})), len(sequence) // 2 + 1)
    for length in lengths[len(sequence) % lengths == 0].tolist():
        if _agree(sequence.reshape(-1, length)):
            return positions.reshape(-1, length)
    return positions.reshape(1, -1)


def _agree(repeats: Ints) -> bool:
    """Whether all rows have the same launches, apart from gaps.

    Two rows must have no gap, and three launches in four must be recorded. Otherwise gaps could make any list look
    repeated.
    """
    is_gap = repeats == _GAP
    has_enough = (~is_gap.any(axis=1)).sum() >= 2 and 4 * is_gap.sum() <= repeats.size
    return bool(has_enough and (is_gap | (repeats == repeats.max(axis=0))).all())
