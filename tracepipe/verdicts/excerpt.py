"""The launches around a benchmark's first difference, beside the same launches in a sound round."""

from collections import Counter

import numpy as np

from tracepipe.model import Excerpt, Interval, Round, Slot
from tracepipe.observing.recording import Recording
from tracepipe.pairing.lists import PairedLog
from tracepipe.verdicts.rounds import FaultyRound

_SLOTS_BEFORE = 6
_SLOTS = 16


def excerpt_of(recording: Recording, log: PairedLog | None, faulty: list[FaultyRound], rounds: list[Round]) -> Excerpt:
    """Shows the first faulty round, preferring one that recorded something."""
    shown = min(faulty, key=lambda each: each.observation.is_empty)
    differences = {each.difference.position: each.difference for each in shown.occurrences}
    length = shown.launches + rounds[shown.round].extra
    start = max(0, min(min(differences) - _SLOTS_BEFORE, length - _SLOTS))
    window = range(start, min(length, start + _SLOTS))

    # No difference comes before the window, so the window's first position is also an offset into the round's rows.
    first_row = recording.bounds[shown.round] + len(shown.observation.early)
    rows: list[int | None] = []
    names: list[str | None] = []
    row = first_row + start
    for position in window:
        difference = differences.get(position)
        if difference is not None and difference.fault != "unexpected":
            rows.append(None)
            names.append(difference.kernel)
        else:
            rows.append(row)
            names.append(recording.names[recording.events.name[row]])
            row += 1

    sound = _sound_round(recording, shown, rounds)
    beside: list[int | None] = [None] * len(window)
    faults = [differences[position].fault if position in differences else None for position in window]
    if sound is not None:
        before = recording.events.name[first_row : first_row + start].tolist()
        expected = [None if fault == "unexpected" else name for name, fault in zip(names, faults, strict=True)]
        beside = _same_launches(recording, sound, Counter(before), expected)
    unlisted = [
        fault is None and sound_row is None and _is_not_in_log(name, log)
        for name, fault, sound_row in zip(names, faults, beside, strict=True)
    ]
    doubts = [position in differences and differences[position].in_doubt for position in window]
    intervals = _intervals(recording, rows), _intervals(recording, beside)
    slots = map(Slot, window, names, faults, *intervals, unlisted, doubts)
    return Excerpt(rounds[shown.round].number, None if sound is None else rounds[sound].number, list(slots))


def _is_not_in_log(name: str | None, log: PairedLog | None) -> bool:
    """Whether there is a log, and it never lists this kernel. This happens when compiled code falls back to eager."""
    return log is not None and name is not None and log.keys.get(name, name) not in log.scope


def _sound_round(recording: Recording, shown: FaultyRound, rounds: list[Round]) -> int | None:
    """The index of the nearest complete round. If some rounds have the missing launch, it is one of those."""
    peer = shown.occurrences[0].missing and shown.occurrences[0].missing.peer_round
    alike = next((each.rounds for each in recording.observations if peer in each.rounds), range(len(rounds)))
    return min((each for each in alike if rounds[each].complete), key=lambda at: abs(at - shown.round), default=None)


def _same_launches(recording: Recording, sound: int, seen: Counter[int], names: list[str | None]) -> list[int | None]:
    """The row of each named launch in the sound round, or None if that round lacks it.

    A kernel's n-th launch in one round matches its n-th in the other. `seen` counts the launches before the excerpt.
    """
    early = next(len(each.early) for each in recording.observations if sound in each.rounds)
    first_row = recording.bounds[sound] + early
    kernels = recording.events.name[first_row : recording.bounds[sound + 1]]
    known = {recording.names[kernel]: kernel for kernel in np.flatnonzero(np.bincount(kernels)).tolist()}
    rows: list[int | None] = []
    for name in names:
        kernel = known.get(name or "", -1)
        later = np.flatnonzero(kernels == kernel)[seen[kernel] :]
        rows.append(first_row + int(later[0]) if len(later) else None)
        seen[kernel] += 1
    return rows


def _intervals(recording: Recording, rows: list[int | None]) -> list[Interval | None]:
    events = recording.events
    timed = [None if row is None or events.untimed[row] else row for row in rows]
    origin = min((int(events.start[row]) for row in timed if row is not None), default=0)
    return [
        None if row is None else Interval(int(events.start[row]) - origin, int(events.duration[row])) for row in timed
    ]
