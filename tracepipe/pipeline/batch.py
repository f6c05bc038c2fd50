"""The work of one process: some series, from their bytes to their entries in the report."""

import re
from collections.abc import Sequence

from msgspec import Struct

from tracepipe.catalogue.series import RoundFile, Series
from tracepipe.matching.match import Match, match
from tracepipe.matching.offers import Offer
from tracepipe.matching.pairing import SectionId
from tracepipe.matching.shapes import shapes_of
from tracepipe.model import Benchmark, Finding, SkippedFile, TraceFile
from tracepipe.options import DEFAULT_ROUND_MARKER, Options, ignoring
from tracepipe.traces.reader import read_trace
from tracepipe.traces.rounds import Assignment, Rounds, assign_rounds, cut_rounds
from tracepipe.traces.table import tabulate
from tracepipe.traces.trace import SiteIndex, Trace
from tracepipe.verdicts.batch import judge_all
from tracepipe.verdicts.members import Member, ReadFile, is_round, members_of

_BATCH_ROWS = 30_000

Job = tuple[Series, Offer]


class Outcome(Struct):
    """What became of one series: a benchmark, with its findings, for each rank."""

    benchmarks: list[tuple[Benchmark, list[Finding]]]
    traces: list[TraceFile]
    skipped: list[SkippedFile]
    paired: set[SectionId]


class Batch:
    """Series that were read into one site index. Their rows are timed together, as most are too few to time alone."""

    def __init__(self, options: Options) -> None:
        self.sites = SiteIndex()
        self.marker = re.compile(options.round_marker or DEFAULT_ROUND_MARKER)
        self.rows = 0
        self._ignored = ignoring(options.ignore)
        self._read: list[tuple[Job, list[tuple[RoundFile, Trace]], Outcome]] = []

    def read(self, job: Job) -> None:
        self.add(job, [read_trace(file.source, self.sites, self.marker) for file in finished_files(job[0])])

    def add(self, job: Job, traces: Sequence[Trace]) -> None:
        """`traces` has one for each finished file of the series."""
        files, outcome = [], Outcome([], [], [], set())
        for file, trace in zip(finished_files(job[0]), traces, strict=True):
            if is_round(file, trace):
                files.append((file, trace))
                self.rows += len(trace.site) + 1
            else:
                reason = trace.damage[0].problem if trace.damage else "JSON that is no trace"
                outcome.skipped.append(SkippedFile(file.source.path, reason))
        self._read.append((job, files, outcome))

    def assign(self) -> Assignment:
        """The rows of all that was read, each with its round."""
        traces = [trace for _, files, _ in self._read for _, trace in files]
        return assign_rounds(tabulate(traces, self.sites), traces)

    def cut(self, assignment: Assignment) -> tuple[Rounds, list[tuple[Member, Offer, Outcome]]]:
        """The rounds, and whose they are."""
        rounds = cut_rounds(*assignment)
        contents = iter(rounds.files)
        members = []
        for (series, offer), files, outcome in self._read:
            read = [ReadFile(file, trace, next(contents)) for file, trace in files]
            outcome.traces = [
                TraceFile(each.file.source.path, each.content.events, each.content.device_ns) for each in read
            ]
            members += [(member, offer, outcome) for member in members_of(series, read)]
        return rounds, members

    def match(self, rounds: Rounds, member: Member, offer: Offer) -> Match:
        """What could not be read must not pass for what the profiler lost, so spoiled files take no part."""
        readable = [
            (index, rounds.signatures[round_], read.content.has_calls)
            for index, (round_, read) in enumerate(zip(member.rounds, member.origins, strict=True))
            if not (read.trace.damage and read.trace.spoiled)
        ]
        return match(shapes_of(readable, rounds.sites), offer, member.rank, member.numbers, self._ignored)

    def finish(self) -> list[Outcome]:
        rounds, owned = self.cut(self.assign())
        members = [member for member, _, _ in owned]
        matches = [self.match(rounds, member, offer) for member, offer, _ in owned]
        verdicts = judge_all(rounds, members, matches, self._ignored)
        for (_, _, outcome), each, judged in zip(owned, matches, verdicts, strict=True):
            outcome.benchmarks.append(judged)
            outcome.paired |= each.pairing.paired
        return [outcome for _, _, outcome in self._read]


def analyze_jobs(jobs: Sequence[Job], options: Options) -> list[Outcome]:
    """An outcome for each job. Memory holds one batch at a time."""
    outcomes, batch = [], Batch(options)
    for job in jobs:
        batch.read(job)
        if batch.rows >= _BATCH_ROWS:
            outcomes += batch.finish()
            batch = Batch(options)
    return outcomes + batch.finish()


def finished_files(series: Series) -> list[RoundFile]:
    return [file for file in series.files if not file.is_temporary]
