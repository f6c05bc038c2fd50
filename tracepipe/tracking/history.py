"""Builds a history from saved runs."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import polars as pl
from msgspec import Struct, structs

from tracepipe.comparing.noise import SMALL_CHANGE
from tracepipe.comparing.order import recording_order
from tracepipe.comparing.pairs import compare_benchmarks
from tracepipe.errors import TracepipeError
from tracepipe.model import SkippedFile
from tracepipe.names import natural_order
from tracepipe.options import Options
from tracepipe.pipeline.workers import Progress, Workers, workers_for
from tracepipe.tracking.model import History, Run, Step
from tracepipe.tracking.points import Key, Points, SavedRun, read_benchmarks, read_points
from tracepipe.tracking.table import Followed, as_frame, follow

_MOST_KERNELS = 10
_BYTES_PER_WORKER = 30 << 20
"""A worker must have this much to read, or starting its process takes longer than it saves."""


class _ReadRun(Struct):
    saved: SavedRun
    run: Run
    ignore: tuple[str, ...]
    frame: pl.DataFrame


def build_history(
    saved: Sequence[SavedRun], options: Options, recent: int, jobs: int | None, progress: Progress
) -> History:
    with workers_for(sum(each.source.size for each in saved) // _BYTES_PER_WORKER, jobs) as workers:
        return _history(saved, options, recent, workers, progress)


def _history(saved: Sequence[SavedRun], options: Options, recent: int, workers: Workers, progress: Progress) -> History:
    runs, skipped = _read(saved, options, workers, progress)
    # Kernels that one run ignored must be ignored in all runs, or the difference would look like a change.
    patterns = tuple(dict.fromkeys([*options.ignore, *(pattern for each in runs for pattern in each.ignore)]))
    if any(not set(patterns) <= {*each.ignore, *options.ignore} for each in runs):
        options = structs.replace(options, ignore=patterns)
        runs, skipped = _read(saved, options, workers, progress)
    if not runs:
        raise TracepipeError(skipped[0].reason)
    runs = [runs[index] for index in recording_order([each.run.recorded_at for each in runs])]
    may_be_lone = not any(each.saved.is_a_guess for each in runs)
    followed = list(follow([each.frame for each in runs], may_be_lone))
    if not may_be_lone and runs[1:] and all(sum(map(bool, each.series.statuses)) < 2 for each in followed):
        raise TracepipeError(
            "the subfolders have no benchmark in common, so they look like one run; "
            "if each is a run, give it as a path of its own, as in nightly/*"
        )
    _explain(followed, [each.saved for each in runs], options, workers)
    series = [each.series for each in followed]
    series.sort(key=lambda each: (natural_order(each.name), -1 if each.rank is None else each.rank, each.kind))
    return History(
        schema_version=1,
        metric=options.metric,
        recent=recent,
        run_list=[each.run for each in runs],
        series=series,
        skipped=skipped,
    )


def _read(
    saved: Sequence[SavedRun], options: Options, workers: Workers, progress: Progress
) -> tuple[list[_ReadRun], list[SkippedFile]]:
    runs, skipped = [], []
    tasks = deque(workers.submit(read_points, each, options) for each in saved)
    for done, each in enumerate(saved, 1):
        points = tasks.popleft()()
        if isinstance(points, Points):
            runs.append(_ReadRun(each, points.run, points.ignore, as_frame(points)))
        else:
            skipped.append(points)
        progress(done, len(saved))
    return runs, skipped


def _explain(followed: list[Followed], saved: Sequence[SavedRun], options: Options, workers: Workers) -> None:
    """Explains each change, by reading the runs on either side again. Benchmarks are freed as soon as they are used."""
    wanted: dict[int, list[tuple[Key, Step]]] = defaultdict(list)
    for position, key, step in _compared_runs(followed):
        wanted[position].append((key, step))
    positions = sorted(wanted)
    tasks = deque(
        workers.submit(read_benchmarks, saved[at], options, [key for key, _ in wanted[at]]) for at in positions
    )
    earlier = {}
    for position in positions:
        benchmarks = tasks.popleft()()
        for key, step in wanted[position]:
            if position == step.compared[0]:
                earlier[id(step)] = benchmarks[key]
            else:
                pair = compare_benchmarks([earlier.pop(id(step))], [benchmarks[key]], SMALL_CHANGE)
                step.patterns, step.kernels = pair.patterns, pair.kernels[:_MOST_KERNELS]


def _compared_runs(followed: list[Followed]) -> Iterator[tuple[int, Key, Step]]:
    for each in followed:
        for step in filter(None, [*each.series.changes, each.series.unconfirmed]):
            for position in step.compared:
                yield position, Key(*each.own_names[position], each.series.kind), step
