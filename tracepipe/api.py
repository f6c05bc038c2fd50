"""The Python library. Its keyword arguments match the options of the command line."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, TypedDict, Unpack

from tracepipe.comparing.thresholds import Threshold, Thresholds, as_share
from tracepipe.errors import NoTraceError, TracepipeError
from tracepipe.files.archives import scratch_folder
from tracepipe.files.discovery import discover
from tracepipe.model import Report
from tracepipe.options import ListingOptions, Metric, Options
from tracepipe.privacy.mask import masked
from tracepipe.redaction import without_secrets
from tracepipe.saved import is_saved_report, load_report, read_report, saved_reports

if TYPE_CHECKING:
    import polars as pl

    from tracepipe.comparing.model import Comparison, Variants
    from tracepipe.pipeline.analysis import Analysis
    from tracepipe.tracking.model import History

Path = str | os.PathLike[str]
Runs = Path | Report | Iterable[Path | Report]


class Reading(TypedDict, total=False):
    """The keyword arguments that say how traces are read.

    `progress` is called with the amount of work done so far and the total amount.
    """

    logs: Path | Iterable[Path]
    expect: Path | None
    log_pattern: str | None
    round_marker: str | None
    ignore: str | Iterable[str]
    metric: Metric
    whole_files: bool
    jobs: int | None
    scheduler: str | None
    progress: Callable[[int, int], None] | None


def analyze(
    paths: Path | Iterable[Path],
    *,
    label: str | None = None,
    out: Path | None = None,
    bundle: Path | None = None,
    **reading: Unpack[Reading],
) -> Report:
    """Checks traces for lost and extra kernels, and returns the report.

    `out` is a folder to write the reports to, and `bundle` is a zip file to write the report and its evidence to.
    Raises TracepipeError on wrong usage, or if no trace is found.
    """
    inputs = _strings(paths)
    writers: list[Callable[[Analysis], None]] = []
    if out is not None:
        from tracepipe.reports.folder import ReportFolder

        folder = ReportFolder(os.fspath(out), inputs)
        writers.append(lambda result: folder.write(result.report))
    if bundle is not None:
        from tracepipe.bundling.bundle import Bundle

        writers.append(Bundle(os.fspath(bundle), inputs, reading.get("jobs")).write)
    with _analysis(inputs, reading) as result:
        result.report.label = without_secrets(label) if label else None
        for write in writers:
            write(result)
        return result.report


def events(paths: Path | Iterable[Path], **reading: Unpack[Reading]) -> "pl.DataFrame":
    """Returns a frame with a row for every device event and every missing launch.

    Each row names its benchmark, rank, round and kind of work.
    """
    with _analysis(_strings(paths), reading, ListingOptions) as result:
        from tracepipe.event_frame import events_frame

        verdicts = [each.verdict for each in result.provenances]
        named = zip(result.report.benchmarks, verdicts, strict=True)
        return events_frame([(benchmark, verdict.listing) for benchmark, verdict in named if verdict.listing])


def compare(base: Runs, new: Runs, *, threshold: Threshold = None, **reading: Unpack[Reading]) -> "Comparison":
    """Compares the times of `new` with those of `base`. Each is one run or several.

    `threshold` is the smallest change that counts, in percent. Without one, the noise between runs decides.
    """
    from tracepipe.comparing.runs import compare_runs

    thresholds = Thresholds(threshold)
    base_runs, new_runs = _sides([base, new], reading)
    return compare_runs(base_runs, new_runs, thresholds, _options(reading).metric)


def compare_variants(
    run: Path | Report, by: str, *, baseline: str | None = None, threshold: float = 2, **reading: Unpack[Reading]
) -> "Variants":
    """Compares the benchmarks of one run with each other. `by` is the name of a pytest parameter, or `test`."""
    from tracepipe.comparing.variants import tabulate_variants

    share = as_share(threshold)
    (reports,) = _sides([run], reading)
    return tabulate_variants(reports[-1], by, baseline, share)


def history(runs: Runs, *, recent: int = 10, **reading: Unpack[Reading]) -> "History":
    """Finds the runs at which each benchmark's time changed. The last `recent` runs count as recent."""
    from tracepipe.tracking.history import build_history
    from tracepipe.tracking.sources import RunFinder

    if recent < 1:
        raise TracepipeError("--recent must be at least 1")
    with ExitStack() as cleanup:
        finder = RunFinder(lambda path: analyze(path, **reading), scratch_folder(cleanup))
        saved = list(finder.runs(_runs(runs)))
        return build_history(saved, _options(reading), recent, reading.get("jobs"), _progress(reading))


def _sides(sides: list[Runs], reading: Reading) -> list[list[Report]]:
    """Returns the reports of each side of a comparison, oldest first.

    All reports are given the same metric, and a kernel that one of them ignores is ignored in all. Otherwise a
    difference in options would look like a change in time.
    """
    from tracepipe.comparing.ignoring import on_equal_terms
    from tracepipe.comparing.order import recording_order

    options = _options(reading)
    reports = [[report for run in _runs(side) for report in _reports(run, reading)] for side in sides]
    patterns = [*options.ignore, *(pattern for side in reports for each in side for pattern in each.options.ignore)]
    return [
        [on_equal_terms(side[at], patterns, options.metric) for at in recording_order([e.recorded_at for e in side])]
        for side in reports
    ]


def _reports(run: str | Report, reading: Reading) -> list[Report]:
    """Returns the report of one run, or several if `run` is a folder with saved reports and no traces."""
    if isinstance(run, Report):
        return [masked(run)]
    if is_saved_report(run):
        return [masked(load_report(run))]
    try:
        return [analyze(run, **reading)]
    except NoTraceError:
        with ExitStack() as cleanup:
            if saved := saved_reports(discover([run], scratch_folder(cleanup)).sources):
                return [masked(read_report(each)) for each in saved]
        raise


def _runs(runs: Runs) -> list[str | Report]:
    several = [runs] if isinstance(runs, str | os.PathLike | Report) else list(runs)
    if not several:
        raise TracepipeError("no run was given")
    return [each if isinstance(each, Report) else os.fspath(each) for each in several]


def _progress(reading: Reading) -> Callable[[int, int], None]:
    return reading.get("progress") or (lambda done, total: None)


def _analysis(
    paths: tuple[str, ...], reading: Reading, kind: type[Options] = Options
) -> "AbstractContextManager[Analysis]":
    from tracepipe.pipeline.analysis import analysis

    if not paths:
        raise TracepipeError("no path was given")
    return analysis(paths, _options(reading, kind), reading.get("jobs"), reading.get("scheduler"), _progress(reading))


def _options(reading: Reading, kind: type[Options] = Options) -> Options:
    if unknown := reading.keys() - Reading.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    expect = reading.get("expect")
    return kind(
        logs=_strings(reading.get("logs", ())),
        expect=None if expect is None else os.fspath(expect),
        log_pattern=reading.get("log_pattern"),
        round_marker=reading.get("round_marker"),
        ignore=_strings(reading.get("ignore", ())),
        metric=reading.get("metric", "busy"),
        whole_files=reading.get("whole_files", False),
    )


def _strings(values: Path | Iterable[Path]) -> tuple[str, ...]:
    return tuple(os.fspath(each) for each in ([values] if isinstance(values, str | os.PathLike) else values))
