"""The work of one process: it reads some series of traces, and turns them into entries of the report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby

import numpy as np
from msgspec import Struct, structs

from tracepipe.catalogue.series import RoundFile, Series
from tracepipe.manifest import Head
from tracepipe.model import SkippedFile, TraceFile
from tracepipe.observing.listing import list_events
from tracepipe.observing.observer import Observer
from tracepipe.observing.recording import Recording, Session
from tracepipe.observing.round_sets import ReadFile, RoundSet, file_by_file, round_sets_of, why_no_round
from tracepipe.observing.sessions import Start, read_starts, settle_heads
from tracepipe.observing.variants import are_rounds
from tracepipe.options import ListingOptions, Options
from tracepipe.pairing.candidates import CandidateLogs
from tracepipe.pairing.choice import pair
from tracepipe.pairing.lists import paired_log
from tracepipe.traces.formats import new_reader
from tracepipe.traces.joining import tabulate
from tracepipe.traces.marks import marker_pattern
from tracepipe.traces.rounds import Rounds, cut_rounds
from tracepipe.traces.syncs import Overruns, Syncs, measure_syncs
from tracepipe.traces.threads import find_other_threads
from tracepipe.traces.trace import Trace
from tracepipe.verdicts.batch import Verdict, judge_all
from tracepipe.verdicts.file_facts import Subject, file_facts_of

_BATCH_ROWS = 30_000
"""Small benchmarks are read together until they have this many rows, so that they share the cost of the array work."""

Job = tuple[Series, CandidateLogs]


class SeriesResult(Struct):
    """The result of analysing one series."""

    verdicts: list[Verdict] = []
    """A verdict for each benchmark and rank that has been judged."""
    waiting: list[Subject] = []
    """The benchmarks that are judged last, as other benchmarks' sessions may show that they lost their first records.
    """
    starts: list[Start] = []
    """How each profiler session of the series begins."""
    traces: list[TraceFile] = []
    skipped: list[SkippedFile] = []
    paired: set[int] = set()
    """The identities of the log sections that were paired with the series."""
    recorded_ns: int = 0
    """The Unix time at which its last recording ended, or 0 if that is unknown."""
    is_host_only: bool = False
    """Whether its traces have no device events, no launch calls and no damage."""
    processes: set[int | str | None] = set()
    """The ids of the processes that made its calls."""


class Observed(Struct):
    """A batch whose rounds have been cut and paired with their logs, but not judged yet."""

    rounds: Rounds
    syncs: Syncs
    overruns: Overruns
    subjects: list[tuple[RoundSet, Subject, SeriesResult]]


class Batch:
    """Several series that one reader has read.

    Their rows are processed together, because most series have too few for a numpy call of their own to pay off.
    """

    def __init__(self, options: Options, format_: str) -> None:
        self.marker = marker_pattern(options.round_marker, options.whole_files)
        self.reader = new_reader(format_, self.marker)
        self.rows = 0
        self._options = options
        self._read: list[tuple[Job, list[tuple[RoundFile, Trace]], SeriesResult]] = []

    def read(self, job: Job) -> None:
        self.add(job, [self.reader.read(file.source) for file in finished_files(job[0])])

    def add(self, job: Job, traces: Sequence[Sequence[Trace]]) -> None:
        """Adds a series that has been read. `traces` holds a list of traces for each of its finished files."""
        files, outcome, manifest = [], SeriesResult(), job[0].manifest
        may_hold_loops = not (self._options.whole_files or (manifest and manifest.has_whole_rounds))
        read = [(file, trace) for file, own in zip(finished_files(job[0]), traces, strict=True) for trace in own]
        numbers = {file.number for file, trace in read if trace.is_trace} or None
        for file, trace in read:
            if reason := why_no_round(file, trace, numbers):
                outcome.skipped.append(SkippedFile(file.source.path, reason))
            else:
                trace.may_hold_loops = may_hold_loops
                files.append((file, trace))
                self.rows += trace.rows + 1
        self._read.append((job, files, outcome))

    def observe(self) -> Observed:
        """Cuts the rounds, and pairs each benchmark with its logs."""
        traces = [trace for _, files, _ in self._read for _, trace in files]
        series_edges = list(accumulate((len(files) for _, files, _ in self._read), initial=0))
        table = tabulate(self.reader.columns(traces), len(traces))
        rounds = cut_rounds(table, traces, self.marker, find_other_threads(table, traces, series_edges))
        is_ranked = np.array([trace.metadata.rank is not None for trace in traces], bool)
        observed = Observed(rounds, *measure_syncs(rounds.table, is_ranked), [])
        observer, contents = Observer(rounds, observed.syncs, observed.overruns), iter(rounds.files)
        for (series, candidate_logs), files, outcome in self._read:
            read = [ReadFile(file, trace, next(contents)) for file, trace in files]
            outcome.traces = _totals(read)
            outcome.recorded_ns = max((each.recorded_ns or 0 for each in read), default=0)
            outcome.is_host_only = not any(
                each.content.events or each.content.has_calls or each.trace.damage for each in read
            )
            outcome.processes = {
                table.sites[table.rows.site[each.content.first_row]].process for each in read if each.content.has_calls
            }
            for round_set, recording in _benchmarks_of(series, read, observer):
                outcome.skipped += [
                    SkippedFile(each.file.source.path, "left by an earlier run") for each in round_set.earlier_run
                ]
                pairing = pair(candidate_logs, recording, round_set.rank)
                outcome.paired |= pairing.paired
                log = paired_log(pairing.fits, recording, series.selection)
                owned = [each.content.trace for each in round_set.files if round_set.is_first]
                listing = (
                    list_events(rounds, round_set.rounds, owned) if isinstance(self._options, ListingOptions) else None
                )
                observed.subjects.append(
                    (round_set, Subject(file_facts_of(round_set), recording, log, listing), outcome)
                )
        return observed

    def finish(self) -> list[SeriesResult]:
        """Returns an outcome for each series, after judging the benchmarks that need not wait for other sessions."""
        ready, heads = [], dict[Session, Head]()
        for _, subject, outcome in self.observe().subjects:
            starts = read_starts(subject.recording)
            outcome.starts += starts
            if any(start.needs_other_sessions for start in starts):
                outcome.waiting.append(subject)
            else:
                ready.append((subject, outcome))
                heads |= settle_heads(starts)
        _judge(ready, heads, self._options)
        return [outcome for _, _, outcome in self._read]


def read_in_batches(jobs: Iterable[Job], options: Options) -> Iterator[Batch]:
    """Reads the jobs in order, and yields each batch when it is full. A batch holds traces of one format."""
    for format_, group in groupby(jobs, key=lambda job: job[0].format):
        batch = Batch(options, format_)
        for job in group:
            if batch.rows >= _BATCH_ROWS:
                yield batch
                batch = Batch(options, format_)
            batch.read(job)
        yield batch


def analyze_jobs(jobs: Sequence[Job], options: Options) -> list[SeriesResult]:
    """Returns an outcome for each job. Only one batch is in memory at a time."""
    return list(chain.from_iterable(map(Batch.finish, read_in_batches(jobs, options))))


def judge_waiting(outcomes: Sequence[SeriesResult], options: Options) -> None:
    """Once all sessions are known, judges the benchmarks that waited for them."""
    by_batch = defaultdict(list)
    for outcome in outcomes:
        for subject in outcome.waiting:
            by_batch[id(subject.recording.names)].append((subject, outcome))
    heads = settle_heads(start for outcome in outcomes for start in outcome.starts) if by_batch else {}
    for waiting in by_batch.values():
        _judge(waiting, heads, options)


def _benchmarks_of(series: Series, files: list[ReadFile], observer: Observer) -> Iterator[tuple[RoundSet, Recording]]:
    """Yields the benchmarks of a series. Numbered files that do different work are a benchmark each."""
    for _, of_rank in groupby(round_sets_of(series, files), key=lambda round_set: round_set.rank):
        round_sets = list(of_rank)
        observed = [(round_set, observer.observe(round_set)) for round_set in round_sets]
        if series.bare_numbers and round_sets[0].has_file_numbers and not _are_rounds(observed, observer):
            observed = [(round_set, observer.observe(round_set)) for round_set in file_by_file(round_sets)]
        yield from observed


def _are_rounds(observed: list[tuple[RoundSet, Recording]], observer: Observer) -> bool:
    """Whether numbered files are rounds of one benchmark.

    Separate benchmarks may be recorded in any order, so files that seemed to be left by an earlier run count too.
    """
    if observed[0][0].earlier_run:
        observed = [
            (round_set, observer.observe(round_set)) for round_set in file_by_file([each for each, _ in observed])
        ]
    return are_rounds(observed)


def _judge(subjects: list[tuple[Subject, SeriesResult]], heads: Mapping[Session, Head], options: Options) -> None:
    """Adds each subject's verdict to its outcome. A bundle's `--ignore` patterns apply only to its own benchmarks."""
    for patterns, group in groupby(subjects, key=lambda each: each[0].file_facts.bundled_ignore):
        own = list(group)
        own_options = structs.replace(options, ignore=(*options.ignore, *patterns))
        for (_, outcome), verdict in zip(
            own, judge_all([subject for subject, _ in own], heads, own_options), strict=True
        ):
            outcome.verdicts.append(verdict)


def _totals(files: list[ReadFile]) -> list[TraceFile]:
    """Returns the totals of each file. A file that holds several processes still gets one entry."""
    totals: dict[str, TraceFile] = {}
    for each in files:
        total = totals.setdefault(each.file.source.path, TraceFile(each.file.source.path, 0, 0))
        total.device_events += each.content.events
        total.device_ns += each.content.device_ns
    return list(totals.values())


def finished_files(series: Series) -> list[RoundFile]:
    return [file for file in series.files if not file.is_temporary]
