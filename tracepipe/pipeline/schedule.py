"""Divides the series among the workers. The results are the same however they are divided."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar, cast

from tracepipe.catalogue.series import Series
from tracepipe.files.source import Source
from tracepipe.options import Options
from tracepipe.pairing.candidates import CandidateLogs
from tracepipe.pipeline.batch import Batch, Job, SeriesResult, analyze_jobs, finished_files
from tracepipe.pipeline.workers import Progress, Workers
from tracepipe.traces.formats import DEFAULT_FORMAT
from tracepipe.traces.kineto.collector import KinetoTrace
from tracepipe.traces.kineto.ranges import join, read_ranges, split
from tracepipe.traces.kineto.reader import KinetoReader
from tracepipe.traces.trace import Trace

_TASKS_PER_WORKER = 16
_BYTES_PER_FILE = 40_000
_COMPRESSION_RATIO = 12
_LARGE_BYTES = 24 << 20
_SMALLEST_TASK_BYTES = 6 << 20
_T = TypeVar("_T")


def work(series: Series) -> int:
    """Estimates the cost of analysing a series, as the size in bytes of a plain JSON file that would take as long."""
    return sum(_file_work(file.source) for file in series.files)


def _file_work(source: Source) -> int:
    return _BYTES_PER_FILE + source.size * (1 if source.seekable else _COMPRESSION_RATIO)


def worthwhile_workers(series: Sequence[Series]) -> int:
    """Returns how many processes are worth starting for this much input."""
    count = sum(map(work, series)) // _LARGE_BYTES
    return count if any(map(_is_json, series)) else min(count, len(series))


def _is_json(series: Series) -> bool:
    """Whether the series is in Kineto's JSON, the only format that can be read in byte ranges."""
    return series.format == DEFAULT_FORMAT


class Schedule:
    """Hands small series to the workers in groups, and splits up the large ones.

    All workers read byte ranges of a large series, and this process then analyses it.
    """

    def __init__(self, series: Sequence[Series], options: Options, workers: Workers, progress: Progress) -> None:
        self._series, self._options, self._workers, self._progress = series, options, workers, progress
        self._work = list(map(work, series))
        self._total, self._done = sum(self._work), 0
        share = max(_LARGE_BYTES, self._total // (2 * workers.count))
        can_split = workers.is_local_pool or workers.count == 1
        self._large = [
            index for index, size in enumerate(self._work) if size > share and can_split and _is_json(series[index])
        ]
        # Reading of the first large series starts now, so that the workers are busy while this process reads the logs.
        self._readings = map(self._start_reading, self._large)
        self._started = deque(islice(self._readings, 1))

    def outcomes(self, candidates_by_series: Sequence[CandidateLogs]) -> list[SeriesResult]:
        outcomes: dict[int, SeriesResult] = {}
        for index in self._large:
            batch, traces = self._started.popleft()
            batch.add((self._series[index], candidates_by_series[index]), list(traces))
            self._started.extend(islice(self._readings, 1))
            (outcomes[index],) = batch.finish()
        small = [(index, size) for index, size in enumerate(self._work) if index not in outcomes]
        goal = max(self._total // (self._workers.count * _TASKS_PER_WORKER), _SMALLEST_TASK_BYTES)
        tasks = [
            (
                indexes,
                size,
                self._workers.submit(analyze_jobs, self._jobs(indexes, candidates_by_series), self._options),
            )
            for indexes, size in _grouped(small, goal)
        ]
        for indexes, size, result in tasks:
            outcomes.update(zip(indexes, result(), strict=True))
            self._advance(size)
        return [outcomes[index] for index in range(len(self._series))]

    def _jobs(self, indexes: list[int], candidates_by_series: Sequence[CandidateLogs]) -> list[Job]:
        return [(self._series[index], candidates_by_series[index]) for index in indexes]

    def _start_reading(self, index: int) -> tuple[Batch, Iterator[Sequence[Trace]]]:
        batch = Batch(self._options, DEFAULT_FORMAT)
        reader = cast(KinetoReader, batch.reader)
        files = [(file.source, split(file.source)) for file in finished_files(self._series[index])]
        spans = [(span, _file_work(source) // len(own)) for source, own in files for span in own]
        tasks = deque(
            (self._workers.submit(read_ranges, group, batch.marker), size)
            for group, size in _grouped(spans, _SMALLEST_TASK_BYTES)
        )

        def results() -> Iterator[KinetoTrace | None]:
            while tasks:
                result, size = tasks.popleft()
                yield from result()
                self._advance(size)

        parts = results()
        whole = (join(source, list(islice(parts, len(own))), reader.sites, reader.marker) for source, own in files)
        return batch, map(reader.finish, [source for source, _ in files], whole)

    def _advance(self, size: int) -> None:
        self._done += size
        self._progress(self._done, self._total)


def _grouped(sized: Sequence[tuple[_T, int]], goal: int) -> Iterator[tuple[list[_T], int]]:
    """Yields groups of items, and their sizes of about `goal`. Smaller tasks would cost too much to hand over."""
    group, total = [], 0
    for number, (item, size) in enumerate(sized, 1):
        group.append(item)
        total += size
        if total >= goal or number == len(sized):
            yield group, total
            group, total = [], 0
