"""Extracts what a history needs from one run. Reports are large, so a worker reads one at a time and then frees it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from tracepipe.comparing.ignoring import on_equal_terms
from tracepipe.comparing.kinds import has_kinds, kind_alone
from tracepipe.comparing.launches import RunSummary, summarize
from tracepipe.errors import TracepipeError
from tracepipe.files.source import Source
from tracepipe.model import Benchmark, Report, SkippedFile, Status
from tracepipe.options import Options
from tracepipe.privacy.mask import masked
from tracepipe.reruns import last_runs
from tracepipe.saved import read_report
from tracepipe.tracking.model import Run

_NO_TIME = RunSummary(0, 0, 0, 0, 0)


class Key(NamedTuple):
    """Identifies a series, using the name that the benchmark has in one particular run."""

    name: str
    rank: int | None
    kind: str


class SavedRun(Struct, frozen=True):
    """A run's saved report. `is_a_guess` marks a subfolder of the only path given, which may be just a benchmark."""

    name: str
    source: Source
    is_a_guess: bool = False


class Points(Struct):
    """One run, with a row for each series: its key, status, doubt, lost kernel and the fields of its RunSummary.

    The lost kernel is "" if it has no name, and None if none was lost.
    """

    run: Run
    ignore: tuple[str, ...]
    rows: list[tuple[str, int | None, str, Status, bool, str | None, int, int, int, int, int]]


def read_points(saved: SavedRun, options: Options) -> Points | SkippedFile:
    try:
        report = _report(saved, options)
    except TracepipeError as error:
        return SkippedFile(saved.name, str(error))
    lost = {
        (each.benchmark, each.rank): each.kernel or ""
        for each in reversed(report.finding_list)
        if each.kind == "missing" and not each.in_doubt
    }
    rows = [
        (*key, each.status, each.doubt is not None, lost.get(key[:2]), *(summarize(each) if each.time_ns else _NO_TIME))
        for key, each in _tracked(report)
    ]
    return Points(Run(saved.name, report.label, report.recorded_at), report.options.ignore, rows)


def read_benchmarks(saved: SavedRun, options: Options, keys: Sequence[Key]) -> dict[Key, Benchmark]:
    wanted = set(keys)
    return {key: each for key, each in _tracked(_report(saved, options)) if key in wanted}


def _report(saved: SavedRun, options: Options) -> Report:
    return last_runs(on_equal_terms(masked(read_report(saved.source)), options.ignore, options.metric))[0]


def _tracked(report: Report) -> Iterator[tuple[Key, Benchmark]]:
    """Yields each series of a report.

    Of several kinds of work, it yields those with the fewest and the most launches, whose times do not depend on how
    often each kind ran.
    """
    for benchmark in report.benchmarks:
        if not has_kinds(benchmark):
            yield Key(benchmark.name, benchmark.rank, ""), benchmark
            continue
        phases = defaultdict(list)
        for kind in sorted(benchmark.kinds, key=lambda kind: (kind.launches, kind.time_ns)):
            phases[kind.label if kind.is_phase else ""].append(kind)
        for phase, kinds in phases.items():
            yield Key(benchmark.name, benchmark.rank, phase), kind_alone(benchmark, kinds[0])
            if len(kinds) > 1:
                fullest = ", ".join(filter(None, [phase, "most launches"]))
                yield Key(benchmark.name, benchmark.rank, fullest), kind_alone(benchmark, kinds[-1])
