"""Times of rounds and statistics of kernels, for a whole batch of benchmarks at once."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tracepipe.model import Kernel, Round
from tracepipe.observing.recording import NO_GRID, Events
from tracepipe.traces.arrays import Ints, Mask, starts_of_runs, sums
from tracepipe.traces.table import NO_OPERATOR

NO_OPERATOR_NAME = "(no operator)"


def time_rounds(events: Events, round_: Ints, numbers: list[int], counted: Mask, listed: Mask) -> list[Round]:
    """Returns a `Round` with its times for each of `numbers`. `round_` gives each event's index into those.

    `counted` selects the events that make up device time, and `listed` those that a log lists.
    """
    size = len(numbers)

    def total(selected: Mask) -> list[int]:
        times: list[int] = sums(round_, events.duration * selected, size).tolist()
        return times

    device = total(counted)
    busy, span = _busy_and_span(events, round_, counted & ~events.untimed, size)
    return list(
        map(
            Round,
            numbers,
            np.bincount(round_, minlength=size).tolist(),
            sums(round_, events.duration, size).tolist(),
            device,
            total(counted & listed),
            total(counted & events.is_kernel),
            busy.tolist(),
            span.tolist(),
            device,
        )
    )


class Launches(NamedTuple):
    """The events that go into the tables of kernels and operators, as columns.

    `owner` is the index of the event's benchmark. `name`, `operator` and `grid` are indexes into the list of names.
    """

    owner: Ints
    round: Ints
    name: Ints
    operator: Ints
    grid: Ints
    duration: Ints


def time_tables(
    launches: Launches, numbers: Ints, names: list[str], owners: int
) -> list[tuple[list[Kernel], list[Kernel]]]:
    """Returns each benchmark's time by kernel and by operator. The second is empty if no operator launched work."""
    owner, round_, name, operator, grid, duration = launches
    kernels = _statistics(owner * len(names) + name, round_, duration, numbers, names, owners)
    for kernel, grid_name, count in _tally(kernels, launches, grid, grid != NO_GRID, names):
        kernel.grids[grid_name] = count
    is_linked = operator != NO_OPERATOR
    if not is_linked.any():
        return [(each, []) for each in kernels]
    for kernel, operator_name, _ in _tally(kernels, launches, operator, is_linked, names):
        kernel.operators.append(operator_name)
    labels = [*names, NO_OPERATOR_NAME]
    kept = np.isin(owner, owner[is_linked])
    group = owner * len(labels) + np.where(is_linked, operator, len(names))
    return list(
        zip(kernels, _statistics(group[kept], round_[kept], duration[kept], numbers, labels, owners), strict=True)
    )


def _tally(
    kernels: list[list[Kernel]], launches: Launches, column: Ints, selected: Mask, names: list[str]
) -> Iterator[tuple[Kernel, str, int]]:
    """Yields how often each kernel was launched with each value in `column`, the commonest first."""
    triples = (launches.owner * len(names) + launches.name) * len(names) + column
    triples, counts = np.unique(triples[selected], return_counts=True)
    group, value = np.divmod(triples, len(names))
    owner, name = np.divmod(group, len(names))
    by_name = [{kernel.name: kernel for kernel in each} for each in kernels]
    found = zip((-counts).tolist(), map(names.__getitem__, value.tolist()), owner.tolist(), name.tolist(), strict=True)
    return ((by_name[owner][names[name]], value, -count) for count, value, owner, name in sorted(found))


def _statistics(
    group: Ints, round_: Ints, duration: Ints, numbers: Ints, names: list[str], owners: int
) -> list[list[Kernel]]:
    """Returns each benchmark's kernels with their statistics, the longest in total first.

    An event's `group` is `benchmark * len(names) + name`.
    """
    kernels: list[list[Kernel]] = [[] for _ in range(owners)]
    if not len(group):
        return kernels
    by_round = _times_by_round(group, round_, duration, numbers)
    group, duration = _sorted_pairs(group, duration)
    starts = np.flatnonzero(starts_of_runs(group))
    counts = np.diff(starts, append=len(group))
    totals = np.add.reduceat(duration, starts)
    means = totals / counts
    squares = np.add.reduceat((duration - np.repeat(means, counts)) ** 2, starts)
    owner, name = np.divmod(group[starts], len(names))
    columns = (
        counts,
        totals,
        np.rint(means).astype(np.int64),
        (duration[starts + (counts - 1) // 2] + duration[starts + counts // 2] + 1) // 2,
        duration[starts],
        duration[starts + counts - 1],
        np.rint(np.sqrt(squares / np.maximum(counts - 1, 1))).astype(np.int64),
        totals / np.maximum(sums(owner, totals, owners)[owner], 1),
    )
    rows = map(Kernel, [names[each] for each in name.tolist()], *(column.tolist() for column in columns), by_round)
    for index, kernel in zip(owner.tolist(), rows, strict=True):
        kernels[index].append(kernel)
    for each in kernels:
        each.sort(key=lambda kernel: (-kernel.total_ns, kernel.name))
    return kernels


def _times_by_round(group: Ints, round_: Ints, duration: Ints, numbers: Ints) -> Iterator[dict[int, int]]:
    """Yields, for each group in ascending order, its total time by round number."""
    cell, duration = _sorted_pairs(group * len(numbers) + round_, duration)
    starts = np.flatnonzero(starts_of_runs(cell))
    group, round_ = np.divmod(cell[starts], len(numbers))
    cells = zip(numbers[round_].tolist(), np.add.reduceat(duration, starts).tolist(), strict=True)
    sizes = np.diff(np.flatnonzero(starts_of_runs(group)), append=len(group))
    return (dict(islice(cells, size)) for size in sizes.tolist())


def _sorted_pairs(major: Ints, minor: Ints) -> tuple[Ints, Ints]:
    """Sorts the pairs by `major`, then by `minor`.

    Packed into one integer, the pairs sort ten times faster, and they nearly always fit.
    """
    bits = int(minor.max(initial=0)).bit_length()
    if int(major.max(initial=0)).bit_length() + bits < 63:
        packed = major << bits | minor
        if (packed[1:] < packed[:-1]).any():  # events mostly come in order
            packed.sort()
        return packed >> bits, packed & (1 << bits) - 1
    order = np.lexsort((minor, major))
    return major[order], minor[order]


def _busy_and_span(events: Events, round_: Ints, selected: Mask, size: int) -> tuple[Ints, Ints]:
    """Returns for each round how long its devices were busy, and the time from its first start to its last end."""
    round_, start = round_[selected], events.start[selected]
    end = start + events.duration[selected]
    span = np.zeros(size, np.int64)
    if not len(start):
        return span, span
    firsts = np.flatnonzero(starts_of_runs(round_))
    span[round_[firsts]] = np.maximum.reduceat(end, firsts) - np.minimum.reduceat(start, firsts)

    # Busy time is the union of the events' intervals. If starts and ends are sorted separately, a device is idle
    # exactly when the i-th end comes before start i + 1.
    device = events.device[selected]
    devices = int(device.max()) + 1
    origin = np.repeat(np.minimum.reduceat(start, firsts), np.diff(firsts, append=len(start)))
    _, start = _sorted_pairs(round_ * devices + device, start - origin)
    lane, end = _sorted_pairs(round_ * devices + device, end - origin)
    covered_until = np.where(starts_of_runs(lane), 0, np.roll(end, 1))
    return sums(lane // devices, end - np.maximum(start, covered_until), size), span
