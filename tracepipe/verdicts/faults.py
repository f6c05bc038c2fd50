"""Writes a match into a benchmark's rounds: what is missing or extra, and the corrected time."""

from typing import NamedTuple

from msgspec import Struct

from tracepipe.matching.match import Match, unchecked_events, working_rounds
from tracepipe.matching.positions import NOWHERE, Layout, estimates, model_of
from tracepipe.matching.shapes import Entry
from tracepipe.model import Difference, Excerpt, Interval, Round, Slot
from tracepipe.options import Ignored
from tracepipe.traces.table import Rows

MOST_DIFFERENCES = 50
_SLOTS_BEFORE = 6
_SLOTS = 16


class Occurrence(NamedTuple):
    """A missing or unexpected entry at `position` of a shape, and its duration in the first of that shape's rounds."""

    entry: Entry
    position: int
    layout: Layout
    duration_ns: int | None


class Faults(Struct):
    occurrences: list[Occurrence]
    excerpt: Excerpt | None = None


def apply_match(match: Match, rounds: list[Round], first_rows: list[int], events: Rows, ignored: Ignored) -> Faults:
    """Rounds that are already spoiled, by damage or by impossible times, neither get nor give an estimate."""
    faults = Faults([])
    for group in match.groups:
        peers = working_rounds(group)
        is_faulty = False
        for shape in group:
            is_faulty = is_faulty or any(entry.fault for entry in shape.tally)
            if unchecked := unchecked_events(shape, peers, match.listed):
                for index in shape.rounds:
                    rounds[index].unchecked = unchecked
        if is_faulty:
            model = model_of(group)
            _apply_group([Layout(shape, model) for shape in group], faults, rounds, first_rows, events, ignored)
        for shape in group:
            for index in shape.rounds if shape.is_empty else ():
                rounds[index].complete = False
                rounds[index].corrected_ns = rounds[index].corrected_ns or None
    return faults


def _apply_group(
    layouts: list[Layout], faults: Faults, rounds: list[Round], first_rows: list[int], events: Rows, ignored: Ignored
) -> None:
    working = [index for layout in layouts if not layout.shape.is_empty for index in layout.shape.rounds]
    donors = {index: first_rows[index] for index in working if rounds[index].complete}
    medians = estimates(layouts, donors, events.duration)
    for layout in layouts:
        entries = layout.shape.entries
        counting = [at for at in layout.faults if not (entries[at].recorded and ignored(entries[at].name))]
        for index in layout.shape.rounds if counting else ():
            differences = []
            for at in counting:
                entry = entries[at]
                if entry.recorded:
                    duration: int | None = int(events.duration[first_rows[index] + layout.offsets[at]])
                else:
                    duration = medians.get(layout.positions[at]) if entry.key else None
                assert entry.fault is not None
                differences.append(Difference(entry.fault, entry.name or None, at, duration))
                if index == layout.shape.rounds[0]:
                    faults.occurrences.append(Occurrence(entry, at, layout, duration))
            _correct(rounds[index], differences, ignored)

    own = [each for each in faults.occurrences if each.layout in layouts] if faults.excerpt is None else []
    if own:
        first = min(own, key=lambda each: (each.layout.shape.is_empty, each.layout.shape.rounds[0], each.position))
        sound = [
            (index, layout)
            for layout in layouts
            for index in layout.shape.rounds
            if rounds[index].complete and index in donors
        ]
        nearest = min(sound, key=lambda each: (abs(each[0] - first.layout.shape.rounds[0]), each[0]), default=None)
        faults.excerpt = _excerpt(first, nearest, rounds, first_rows, events)


def _correct(round_: Round, differences: list[Difference], ignored: Ignored) -> None:
    round_.complete = False
    round_.extra = sum(each.fault == "unexpected" for each in differences)
    round_.missing = len(differences) - round_.extra
    round_.differences = tuple(differences[:MOST_DIFFERENCES])
    for each in differences:
        if round_.corrected_ns is not None and not (each.kernel and ignored(each.kernel)):
            sign = -1 if each.fault == "unexpected" else 1
            round_.corrected_ns = None if each.duration_ns is None else round_.corrected_ns + sign * each.duration_ns


def _excerpt(
    first: Occurrence, sound: tuple[int, Layout] | None, rounds: list[Round], first_rows: list[int], events: Rows
) -> Excerpt:
    layout = first.layout
    index, entries = layout.shape.rounds[0], layout.shape.entries
    start = max(0, min(first.position - _SLOTS_BEFORE, len(entries) - _SLOTS))
    window = range(start, min(len(entries), start + _SLOTS))

    def intervals(round_index: int, offsets: list[int]) -> list[Interval | None]:
        rows = [None if offset == NOWHERE else first_rows[round_index] + offset for offset in offsets]
        rows = [None if row is None or events.untimed[row] else row for row in rows]
        origin = min((int(events.start[row]) for row in rows if row is not None), default=0)
        return [
            None if row is None else Interval(int(events.start[row]) - origin, int(events.duration[row]))
            for row in rows
        ]

    recorded = intervals(index, [int(layout.offsets[at]) for at in window])
    beside: list[Interval | None] = [None] * len(window)
    if sound is not None:
        beside = intervals(sound[0], [int(sound[1].offsets_by_position[layout.positions[at]]) for at in window])
    slots = [
        Slot(at, entries[at].name or None, entries[at].fault, ours, theirs)
        for at, ours, theirs in zip(window, recorded, beside, strict=True)
    ]
    return Excerpt(rounds[index].number, None if sound is None else rounds[sound[0]].number, slots)
