"""The blocks about a benchmark's rounds: a plot of their times, and a table with each round's launches."""

from collections.abc import Iterator

from msgspec import structs

from tracepipe.metrics import estimate
from tracepipe.model import Benchmark, DifferenceGroup, Round
from tracepipe.prose import counted, duration
from tracepipe.reports.html import blocks
from tracepipe.reports.html.blocks import Bars, Block, Box, Heading, Legend, Plot, Strip, Strips, Table, Texts
from tracepipe.reports.html.launches import MARKS, state_of, tooltip
from tracepipe.reports.html.plots import Scale

_MOST_SEPARATE_LAUNCHES = 48
"""With more launches than this, the lines between them would fill a strip on a narrow screen."""
_LEGEND = {
    "recorded": "recorded launch",
    "missing": "missing launch",
    "doubtful": "launch that may be missing",
    "extra": "extra launch",
    "hatched": "round with no usable time, such as an empty or mistimed one",
}


def round_blocks(benchmark: Benchmark) -> Iterator[Block]:
    rounds = benchmark.rounds
    if len(rounds) > 1:
        yield Heading("Time of each round")
        yield _plot(benchmark)
    is_reordered = len(rounds) > blocks.ROWS_AT_FIRST and not all(each.complete for each in rounds)
    if is_reordered:
        rounds = sorted(rounds, key=lambda each: each.complete)
    yield Heading("Launches of each round" + (", incomplete rounds first" if is_reordered else ""))
    strips = _strips(_without_spillover(rounds, benchmark))
    yield blocks.folded(_table(benchmark, rounds, strips), "round")
    shown = {"recorded"} | {box.state for strip in strips.strips for box in strip.boxes}
    if any(strip.is_hatched for strip in strips.strips):
        shown.add("hatched")
    yield Legend([(key, text) for key, text in _LEGEND.items() if key in shown])


def _plot(benchmark: Benchmark) -> Plot:
    rounds = benchmark.rounds
    times = [each.time(benchmark.metric) for each in rounds]
    scale = Scale(times)
    complete = scale.dots(point for point in enumerate(times) if rounds[point[0]].complete)
    incomplete = scale.dots(point for point in enumerate(times) if not rounds[point[0]].complete)
    top, bottom = (duration(end) if any(times) else "" for end in (scale.top_ns, scale.bottom_ns))
    axis = [f"round {rounds[0].number}", "red: incomplete" if incomplete else "", f"round {rounds[-1].number}"]
    return Plot(len(rounds), {"dot complete": complete, "dot bad": incomplete}, top, bottom, axis)


def _table(benchmark: Benchmark, rounds: list[Round], strips: Strips) -> Table:
    recorded = [each.time(benchmark.metric) for each in rounds]
    corrected = [None if each.complete else estimate(each, benchmark.metric) for each in rounds]
    longest = max(1, *recorded, *filter(None, corrected))
    recorded_bars, corrected_bars = (
        [round(100 * (ns or 0) / longest) for ns in times] for times in (recorded, corrected)
    )
    corrections = [
        "complete" if each.complete else "unknown" if time is None else f"about {duration(time)}"
        for each, time in zip(rounds, corrected, strict=True)
    ]
    columns: list[blocks.Column] = [
        Texts("Round", [str(each.number) for each in rounds], is_number=True),
        strips,
        Bars("Device time", recorded_bars, corrected_bars),
        Texts("Recorded", list(map(duration, recorded)), is_number=True, is_main=True),
        Texts("Corrected", corrections, is_number=True),
    ]
    return Table("rounds", columns, ["plain" if each.complete else "bad" for each in rounds])


def _without_spillover(rounds: list[Round], benchmark: Benchmark) -> list[Round]:
    """A round's count of events includes what was launched before the session, and its kind's count does not."""
    if benchmark.ignored or all(each.recorded_ns == each.device_ns for each in rounds):
        return rounds
    launches = {number: kind.launches for kind in benchmark.kinds for number in kind.rounds}
    return [
        structs.replace(each, events=launches.get(each.number, each.events))
        if each.recorded_ns > each.device_ns
        else each
        for each in rounds
    ]


def _strips(rounds: list[Round]) -> Strips:
    """Rounds that look the same share one strip."""
    launches = max(1, *(each.events + each.missing for each in rounds))
    launch_width = 100 / launches
    indexes: dict[object, int] = {}
    strips, cells = list[Strip](), []
    for each in rounds:
        look = each.complete, each.events, each.missing, each.differences, each.more_differences
        index = indexes.setdefault(look, len(strips))
        if index == len(strips):
            is_hatched = not each.complete and not each.differences
            width = 100 if is_hatched else min(100, (each.events + each.missing) * launch_width)
            strips.append(Strip(round(width, 3), is_hatched, list(_boxes(each, launch_width))))
        cells.append(index)
    shown_width = round(launch_width, 4) if launches <= _MOST_SEPARATE_LAUNCHES else 0
    return Strips(f"Launches 1 to {launches:,}" if launches > 1 else "Launches", cells, strips, shown_width)


def _boxes(round_: Round, launch_width: float) -> Iterator[Box]:
    for each in round_.differences:
        state = state_of(each.fault, each.in_doubt)
        text = tooltip(each.position, state, each.kernel, each.duration_ns)
        yield Box(state, round(each.position * launch_width, 3), round(launch_width, 3), text, [state, MARKS[state]])
    for group in round_.more_differences or _unplaced_differences(round_):
        is_in_doubt = not group.is_extra and all(each.in_doubt for each in round_.differences)
        state = state_of("unexpected" if group.is_extra else "unrecorded", is_in_doubt)
        text = (
            f"{counted(group.count, f'{state} launch', f'{state} launches')}, from about launch {group.position + 1:,}"
        )
        yield Box(state, round(group.position * launch_width, 3), round(group.count * launch_width, 3), text, [])


def _unplaced_differences(round_: Round) -> Iterator[DifferenceGroup]:
    """An older report has positions for only a round's first differences. The others are drawn right after those."""
    if len(round_.differences) == round_.missing + round_.extra or not round_.differences:
        return
    placed_extra = sum(each.fault == "unexpected" for each in round_.differences)
    placed_missing = len(round_.differences) - placed_extra
    position = round_.differences[-1].position + 1
    for count, is_extra in ((round_.missing - placed_missing, False), (round_.extra - placed_extra, True)):
        if count:
            yield DifferenceGroup(position, count, is_extra)
            position += count
