"""Gives each launch its position among the rounds that did the same work, and so each missing one an estimate."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from tracepipe.matching.shapes import Entry, Shape
from tracepipe.traces.table import Ints

NOWHERE = -1


class Layout:
    """One shape against its group's model."""

    def __init__(self, shape: Shape, model: Shape) -> None:
        self.shape = shape
        self._model = model

    @cached_property
    def faults(self) -> list[int]:
        """The indexes of its missing and unexpected entries."""
        faulty = {entry for entry in self.shape.tally if entry.fault}
        return [index for index, entry in enumerate(self.shape.entries) if entry in faulty] if faulty else []

    @cached_property
    def positions(self) -> Sequence[int]:
        """For each entry, the index of the model's entry for the same launch, or NOWHERE."""
        ours, theirs = self.shape.entries, self._model.entries
        if self.shape is self._model:
            return range(len(ours))
        is_plain = len(ours) == len(theirs) and not any(map(_is_unexpected, (*self.shape.tally, *self._model.tally)))
        identify = _launch if _tally(self.shape) == _tally(self._model) else _key
        identities = {entry: identify(entry) for entry in (*self.shape.tally, *self._model.tally)}
        if is_plain and list(map(identities.__getitem__, ours)) == list(map(identities.__getitem__, theirs)):
            return range(len(ours))
        places = defaultdict(list)
        for index in reversed(range(len(theirs))):
            if not _is_unexpected(theirs[index]):
                places[identities[theirs[index]]].append(index)
        return [
            left.pop() if (left := places[identities[entry]]) and not _is_unexpected(entry) else NOWHERE
            for entry in ours
        ]

    @cached_property
    def offsets(self) -> Ints:
        """For each entry, which of the round's events it is, or NOWHERE."""
        recorded = np.ones(len(self.shape.entries), bool)
        recorded[[index for index in self.faults if not self.shape.entries[index].recorded]] = False
        return np.where(recorded, np.cumsum(recorded) - 1 + len(self.shape.spilled), NOWHERE)

    @cached_property
    def offsets_by_position(self) -> Ints:
        """For each of the model's entries, which of the round's events it is, or NOWHERE."""
        offsets = np.full(len(self._model.entries) + 1, NOWHERE)
        positions = self.positions
        offsets[slice(len(positions)) if isinstance(positions, range) else np.array(positions, np.int64)] = self.offsets
        offsets[NOWHERE] = NOWHERE
        return offsets


def model_of(group: list[Shape]) -> Shape:
    """The shape with the fewest faults, and then the most rounds."""
    return min(group, key=lambda shape: (sum(n for e, n in shape.tally.items() if e.fault), -len(shape.rounds)))


def estimates(layouts: list[Layout], donors: dict[int, int], durations: Ints) -> dict[int, int]:
    """The median duration at each position that some round lacks. `donors` gives a round's first row in `durations`."""
    lacking = {
        layout.positions[index]
        for layout in layouts
        for index in layout.faults
        if layout.shape.entries[index].key and not layout.shape.entries[index].recorded
    }
    positions = np.array(sorted(lacking - {NOWHERE}), np.int64)
    samples = [np.empty((0, len(positions)))]
    for layout in layouts if len(positions) else ():
        firsts = np.array([donors[index] for index in layout.shape.rounds if index in donors], np.int64)
        if len(firsts):
            offsets = layout.offsets_by_position[positions]
            samples.append(np.where(offsets == NOWHERE, np.nan, durations[firsts[:, None] + np.maximum(offsets, 0)]))
    ordered = np.sort(np.concatenate(samples), axis=0)  # unknown ones sort last
    known = (~np.isnan(ordered)).sum(axis=0)
    (columns,) = np.nonzero(known)
    medians = (ordered[(known[columns] - 1) // 2, columns] + ordered[known[columns] // 2, columns]) / 2
    return dict(zip(positions[columns].tolist(), np.rint(medians).astype(np.int64).tolist(), strict=True))


_key = attrgetter("key")
_launch = attrgetter("key", "grid")


def _is_unexpected(entry: Entry) -> bool:
    return entry.fault == "unexpected"


def _tally(shape: Shape) -> dict[object, int]:
    counts: dict[object, int] = defaultdict(int)
    for entry, count in shape.tally.items():
        if not _is_unexpected(entry):
            counts[_launch(entry)] += count
    return counts
