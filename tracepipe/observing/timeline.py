"""When the nodes of one replay ran, and how much time passed between and around them."""

import math
from bisect import bisect_left

import numpy as np

from tracepipe.observing.parts import Part
from tracepipe.observing.recording import Recording
from tracepipe.traces.arrays import Ints


class Timeline:
    """`idle` has the time before each node in which none ran, and `wait_ns` is known if a synchronise followed.

    `room_before` and `room_after` are the most that nodes lost from either end can have taken.
    """

    def __init__(self, recording: Recording, replay: Part, round_: int) -> None:
        first = recording.offset(replay.observation, replay.positions[0])
        last = first + len(replay.launches) - 1
        self._start, self._end = recording.intervals(round_, first, last + 1)
        self._covered_until = np.maximum.accumulate(self._end)
        self.idle = idle_before(self._start, self._end)
        self.wait_ns: int | None = None
        self.room_before = _pause_after(recording, recording.bounds[round_] + first - 1)
        self.room_after = _pause_after(recording, recording.bounds[round_] + last)
        syncs = recording.syncs[round_]
        if (at := bisect_left(syncs, last, key=lambda each: each.last)) < len(syncs):
            sync = syncs[at]
            if sync.last == last:
                self.wait_ns, self.room_after = sync.wait_ns, min(self.room_after, sync.slack_ns)
            if sync.last - sync.events + 1 == first:
                self.room_before = min(self.room_before, sync.slack_ns)

    def time_alone(self, first: int, stop: int) -> int:
        """The time that the loss of these nodes would leave empty. Other branches may run beside them."""
        opens = self._covered_until[first - 1] if first else self._start[0]
        closes = self._start[stop] if stop < len(self._start) else self._covered_until[-1]
        return max(0, min(int(closes - opens), int((self._end[first:stop] - self._start[first:stop]).sum())))


def idle_before(start: Ints, end: Ints) -> Ints:
    """For events in the order of their starts, how long none of them ran just before each."""
    idle = np.zeros(len(start), np.int64)
    idle[1:] = np.maximum(start[1:] - np.maximum.accumulate(end)[:-1], 0)
    return idle


def _pause_after(recording: Recording, row: int) -> float:
    """The time from an event to the next. Only on one stream must all between them have run in it."""
    events = recording.events
    if row < 0 or row + 1 == len(events.start) or events.stream[row] != events.stream[row + 1]:
        return math.inf
    return float(events.start[row + 1] - events.start[row] - events.duration[row])
