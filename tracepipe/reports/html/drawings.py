"""The geometry of the HTML report's pictures. Places and widths are percentages of a picture's width."""

from typing import NamedTuple

from tracepipe.metrics import estimate
from tracepipe.model import Benchmark, Excerpt, Fault, Interval, Round, Slot

_MOST_ROUNDS = 40
_FEWEST_SOUND_ROUNDS = 5
_MOST_CELLS = 96
_THINNEST = 0.8
_PAUSES_IN_WORK = 12

_Lane = list[tuple[Slot, Interval]]


class Box(NamedTuple):
    left: float
    width: float
    kernel: str | None
    fault: Fault | None
    position: int
    duration_ns: int | None


class Strip(NamedTuple):
    """One round: its launches, with a box at each difference, and the lengths of its recorded and corrected time."""

    round: Round
    width: float
    differences: list[Box]
    recorded: float
    corrected: float


class Grid(NamedTuple):
    """`cell` is the width of a launch, or 0 if there are too many to draw one by one."""

    strips: list[Strip]
    cell: float


class Timeline(NamedTuple):
    """`pause_ns` is the length that longer pauses were cut to, if any was."""

    lanes: list[tuple[int, list[Box]]]
    length_ns: int
    pause_ns: int | None


def grid(benchmark: Benchmark) -> Grid:
    """Of many rounds, the faulty ones come before the sound ones."""
    sound = benchmark.complete_rounds
    room = _MOST_ROUNDS - min(len(sound), _FEWEST_SOUND_ROUNDS)
    faulty = [each for each in benchmark.rounds if not each.complete][:room]
    shown = sorted(faulty + sound[: _MOST_ROUNDS - len(faulty)], key=lambda each: each.number)
    launches = max(benchmark.launches, 1)
    cell = 100 / launches
    lengths = {each.number: (each.time(benchmark.metric), estimate(each, benchmark.metric) or 0) for each in shown}
    longest = max(map(max, lengths.values()), default=0) or 1

    def strip(round_: Round) -> Strip:
        width = max(cell, _THINNEST)
        boxes = [
            Box(min(each.position * cell, 100 - width), width, each.kernel, each.fault, each.position, each.duration_ns)
            for each in round_.differences
        ]
        times = (100 * time / longest for time in lengths[round_.number])
        return Strip(round_, min(100, (round_.events + round_.missing) * cell), boxes, *times)

    return Grid(list(map(strip, shown)), cell if launches <= _MOST_CELLS else 0)


def timeline(excerpt: Excerpt) -> Timeline:
    """The faulty round above the sound one, lined up at the first launch that both have."""
    slots = excerpt.slots
    shift = next((each.sound.start_ns - each.recorded.start_ns for each in slots if each.sound and each.recorded), 0)
    lanes = [(excerpt.round, _with_gaps(slots, shift))]
    if excerpt.sound_round is not None:
        lanes.append((excerpt.sound_round, [(each, each.sound) for each in slots if each.sound]))
    origin = min((each.start_ns for _, lane in lanes for _, each in lane), default=0)
    pause = max(sum(each.duration_ns for _, each in lane) for _, lane in lanes) // _PAUSES_IN_WORK
    real_length = _end(lanes) - origin
    lanes = [(number, _with_short_pauses(lane, origin, pause)) for number, lane in lanes]
    length = _end(lanes) or 1

    def box(slot: Slot, interval: Interval, is_faulty_lane: bool) -> Box:
        fault = slot.fault if is_faulty_lane else None
        width = max(100 * interval.duration_ns / length, _THINNEST if fault else 0.2)
        left = min(100 * interval.start_ns / length, 100 - width)
        return Box(
            left,
            width,
            slot.kernel,
            fault,
            slot.position,
            interval.duration_ns if slot.recorded or slot.sound else None,
        )

    boxes = [(number, [box(*each, index == 0) for each in lane]) for index, (number, lane) in enumerate(lanes)]
    return Timeline(boxes, length, pause if length < real_length else None)


def _with_gaps(slots: list[Slot], shift: int) -> _Lane:
    """A missing launch is as long as in the sound round, and as near to its place there as its neighbours allow."""
    lane: _Lane = []
    for index, slot in enumerate(slots):
        if slot.recorded:
            lane.append((slot, Interval(slot.recorded.start_ns + shift, slot.recorded.duration_ns)))
        elif slot.fault:
            previous_end = lane[-1][1].start_ns + lane[-1][1].duration_ns if lane else None
            wanted = slot.sound or Interval(previous_end or 0, 0)
            start = wanted.start_ns
            if following := next((each.recorded for each in slots[index:] if each.recorded), None):
                start = min(start, following.start_ns + shift - wanted.duration_ns)
            if previous_end is not None:
                start = max(start, previous_end)
            lane.append((slot, Interval(start, wanted.duration_ns)))
    return lane


def _with_short_pauses(lane: _Lane, origin: int, longest: int) -> _Lane:
    """Counted from the origin. A host that dawdles would leave the kernels too thin to see."""
    moved, cut, busy_until = [], origin, origin
    for slot, interval in sorted(lane, key=lambda each: each[1].start_ns):
        cut += max(0, interval.start_ns - busy_until - longest)
        busy_until = max(busy_until, interval.start_ns + interval.duration_ns)
        moved.append((slot, Interval(interval.start_ns - cut, interval.duration_ns)))
    return moved


def _end(lanes: list[tuple[int, _Lane]]) -> int:
    return max((each.start_ns + each.duration_ns for _, lane in lanes for _, each in lane), default=0)
