"""The timeline of the launches around a benchmark's first difference: the faulty round above a complete one."""

from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from tracepipe.model import Excerpt, Slot
from tracepipe.prose import duration
from tracepipe.reports.analysis_outline import excerpt_table
from tracepipe.reports.html.blocks import Block, Box, Heading, LaunchState, Note, Timeline, from_document
from tracepipe.reports.html.launches import MARKS, state_of, tooltip

_LONGEST_PAUSE = 1 / 12
"""As a share of the time that the launches take. A slow host's pauses would make the kernels too thin to see."""


class _Placed(Struct):
    """A launch in a lane. `length` is how long it is drawn, and `duration_ns` how long it takes, if that is known."""

    slot: Slot
    state: LaunchState
    start: int
    length: int
    duration_ns: int | None


def timeline_blocks(excerpt: Excerpt) -> Iterator[Block]:
    beside = "" if excerpt.sound_round is None else f", beside the complete round {excerpt.sound_round}"
    yield Heading(f"The first difference of round {excerpt.round}{beside}")
    lanes = {excerpt.round: _faulty_lane(excerpt.slots)}
    has_unknown_length = any(each.duration_ns is None for each in lanes[excerpt.round])
    if excerpt.sound_round is not None:
        lanes[excerpt.sound_round] = [
            _Placed(each, "recorded", each.sound.start_ns, each.sound.duration_ns, each.sound.duration_ns)
            for each in excerpt.slots
            if each.sound
        ]
    yield _timeline(lanes, has_unknown_length)
    note = "Each box is a launch, numbered as in the table."
    yield Note(note + (" The length of a box with a question mark is unknown." if has_unknown_length else ""))
    yield from_document("excerpt", excerpt_table(excerpt), main_column="Recorded")


def _faulty_lane(slots: list[Slot]) -> list[_Placed]:
    """Lines the round up with the complete one at the first launch that both have, and makes room for what it lost.

    A missing launch is drawn as long as in the complete round, or else as long as the average recorded launch.
    """
    shift = next((each.sound.start_ns - each.recorded.start_ns for each in slots if each.sound and each.recorded), 0)
    recorded_lengths = [each.recorded.duration_ns for each in slots if each.recorded]
    average = sum(recorded_lengths) // max(1, len(recorded_lengths)) or 1
    lane: list[_Placed] = []
    for index, slot in enumerate(slots):
        if recorded := slot.recorded:
            length = recorded.duration_ns
            lane.append(_Placed(slot, state_of(slot.fault, slot.in_doubt), recorded.start_ns + shift, length, length))
        elif slot.fault:
            known = slot.sound.duration_ns if slot.sound else None
            length, start = known or average, slot.sound.start_ns if slot.sound else 0
            following = next((each.recorded for each in slots[index:] if each.recorded), None)
            if following:
                start = min(start, following.start_ns + shift - length)
            if lane:
                start = max(start, lane[-1].start + lane[-1].length)
            if following:  # the later launches move to the right, so that they do not cover this one
                shift = max(shift, start + length - following.start_ns)
            lane.append(_Placed(slot, state_of(slot.fault, slot.in_doubt), start, length, known))
    return lane


def _timeline(lanes: dict[int, list[_Placed]], has_unknown_length: bool) -> Timeline:
    origin = min((each.start for lane in lanes.values() for each in lane), default=0)
    pause = int(_LONGEST_PAUSE * max(sum(each.length for each in lane) for lane in lanes.values()))
    removed = sum(_shorten_pauses(lane, origin, pause) for lane in lanes.values())
    end = max((each.start + each.length for lane in lanes.values() for each in lane), default=0) or 1
    boxes = [(f"Round {number}", [_box(each, end) for each in lane]) for number, lane in lanes.items()]
    caption = f"pauses shortened to {duration(pause)}" if removed else ""
    return Timeline(boxes, ["", caption, ""] if has_unknown_length else ["0", caption, duration(end)])


def _shorten_pauses(lane: list[_Placed], origin: int, longest: int) -> int:
    """Moves the launches so that the origin is at 0 and no pause is too long. Returns the pause time removed."""
    removed, busy_until = 0, origin
    for each in sorted(lane, key=attrgetter("start")):
        removed += max(0, each.start - busy_until - longest)
        busy_until = max(busy_until, each.start + each.length)
        each.start -= origin + removed
    return removed


def _box(launch: _Placed, end: int) -> Box:
    slot, state = launch.slot, launch.state
    number = f"{slot.position + 1:,}"
    if state == "recorded":
        labels = [number]
    elif launch.duration_ns is None:
        labels = [f"launch {number} {state} (?)", f"{state} (?)", "?"]
    else:
        labels = [f"launch {number} {state}", state, MARKS[state]]
    text = tooltip(slot.position, state, slot.kernel, launch.duration_ns)
    return Box(state, round(100 * launch.start / end, 2), round(100 * launch.length / end, 2), text, labels)
