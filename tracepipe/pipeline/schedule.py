"""Shares the series out among workers. The outcomes do not depend on how."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from tracepipe.catalogue.series import Series
from tracepipe.matching.offers import Offer
from tracepipe.options import Options
from tracepipe.pipeline.batch import Batch, Job, Outcome, analyze_jobs, finished_files
from tracepipe.pipeline.workers import Workers
from tracepipe.traces.reader import join, read_range, split
from tracepipe.traces.trace import Trace

Progress = Callable[[int, int], None]
"""Is told the work done and the work in all, in bytes."""

_TASKS_PER_WORKER = 16
_BYTES_PER_FILE = 40_000
_COMPRESSION_RATIO = 12
_LARGE_BYTES = 24 << 20


def work(series: Series) -> int:
    """A guess at the time that a series takes, as the bytes of plain JSON that would take as long."""
    return sum(
        _BYTES_PER_FILE + file.source.size * (1 if file.source.seekable else _COMPRESSION_RATIO)
        for file in series.files
    )


def worthwhile_workers(series: Sequence[Series]) -> int:
    """How many processes the input would pay for."""
    return sum(map(work, series)) // _LARGE_BYTES


class Schedule:
    """A series that is more than one worker's share is read in ranges by all of them, and then matched here."""

    def __init__(self, series: Sequence[Series], options: Options, workers: Workers, progress: Progress) -> None:
        self._series, self._options, self._workers, self._progress = series, options, workers, progress
        self._work = list(map(work, series))
        self._total, self._done = sum(self._work), 0
        share = max(_LARGE_BYTES, self._total // (2 * workers.count))
        can_split = workers.is_local_pool or workers.count == 1
        self._large = [index for index, size in enumerate(self._work) if size > share and can_split]
        # The first starts now, so that the workers read while this process reads the logs.
        self._readings = map(self._start_reading, self._large)
        self._started = deque(islice(self._readings, 1))

    def outcomes(self, offers: Sequence[Offer]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        for index in self._large:
            batch, traces = self._started.popleft()
            batch.add((self._series[index], offers[index]), list(traces))
            self._started.extend(islice(self._readings, 1))
            (outcomes[index],) = batch.finish()
        tasks = [
            (indexes, self._workers.submit(analyze_jobs, self._jobs(indexes, offers), self._options))
            for indexes in self._groups([index for index in range(len(self._series)) if index not in outcomes])
        ]
        for indexes, result in tasks:
            outcomes.update(zip(indexes, result(), strict=True))
            self._advance(sum(self._work[index] for index in indexes))
        return [outcomes[index] for index in range(len(self._series))]

    def _jobs(self, indexes: list[int], offers: Sequence[Offer]) -> list[Job]:
        return [(self._series[index], offers[index]) for index in indexes]

    def _groups(self, indexes: list[int]) -> Iterator[list[int]]:
        goal = max(self._total // (self._workers.count * _TASKS_PER_WORKER), _LARGE_BYTES // 4)
        group, size = [], 0
        for index in indexes:
            group.append(index)
            size += self._work[index]
            if size >= goal or index == indexes[-1]:
                yield group
                group, size = [], 0

    def _start_reading(self, index: int) -> tuple[Batch, Iterator[Trace]]:
        batch = Batch(self._options)
        sources = [file.source for file in finished_files(self._series[index])]
        reads = deque(
            deque(self._workers.submit(read_range, span, batch.marker) for span in split(each)) for each in sources
        )
        step = self._work[index] // max(1, sum(map(len, reads)))

        def parts(pending: deque[Callable[[], Trace | None]]) -> Iterator[Trace | None]:
            while pending:
                yield pending.popleft()()
                self._advance(step)

        return batch, (join(source, parts(reads.popleft()), batch.sites, batch.marker) for source in sources)

    def _advance(self, size: int) -> None:
        self._done += size
        self._progress(self._done, self._total)
