"""When the nodes of one replay ran, and how much time passed between and around them."""

import math
from bisect import bisect_left

import numpy as np

from tracepipe.observing.parts import Part
from tracepipe.observing.recording import Recording
from tracepipe.traces.arrays import Ints


class Timeline:
    """The times of one graph replay in one round.

    `idle` holds, for each node, how long no node ran just before it. `wait_ns` is how long a synchronise went on after
    the last node, or None if none followed. `room_before` and `room_after` are the longest time that nodes lost from
    the start or the end could have taken.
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
        """Returns how long a hole the loss of these nodes would leave. Other branches may run beside them."""
        opens = self._covered_until[first - 1] if first else self._start[0]
        closes = self._start[stop] if stop < len(self._start) else self._covered_until[-1]
        return max(0, min(int(closes - opens), int((self._end[first:stop] - self._start[first:stop]).sum())))


def idle_before(start: Ints, end: Ints) -> Ints:
    """Returns, for each event, how long no event ran just before it. The events must be sorted by start."""
    idle = np.zeros(len(start), np.int64)
    idle[1:] = np.maximum(start[1:] - np.maximum.accumulate(end)[:-1], 0)
    return idle


def _pause_after(recording: Recording, row: int) -> float:
    """Returns the time between an event's end and the next event's start.

    It is infinite unless both are on one stream, since only then must work launched between them run in that time.
    """
    events = recording.events
    if row < 0 or row + 1 == len(events.start) or events.stream[row] != events.stream[row + 1]:
        return math.inf
    return float(events.start[row + 1] - events.start[row] - events.duration[row])
