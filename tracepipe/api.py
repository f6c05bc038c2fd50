"""The library. Its arguments are the command line's options."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypedDict, Unpack

from tracepipe.errors import TracepipeError
from tracepipe.model import Report
from tracepipe.options import ListingOptions, Metric, Options, ignoring
from tracepipe.saved import is_saved_report, load_report

if TYPE_CHECKING:
    import polars as pl

    from tracepipe.comparing.model import Comparison, Variants
    from tracepipe.pipeline.analysis import Analysis

Path = str | os.PathLike[str]


class Reading(TypedDict, total=False):
    """How traces are read. `progress` is told the work done and the work in all."""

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
    paths: Path | Iterable[Path], *, out: Path | None = None, bundle: Path | None = None, **reading: Unpack[Reading]
) -> Report:
    """Checks traces for lost and extra kernels. Raises TracepipeError on wrong usage, or if no trace is found."""
    inputs = _strings(paths)
    writers: list[Callable[[Analysis], None]] = []
    if out is not None:
        from tracepipe.reports.folder import ReportFolder

        folder = ReportFolder(os.fspath(out), inputs)
        writers.append(lambda result: folder.write(result.report))
    if bundle is not None:
        from tracepipe.bundling.bundle import Bundle

        writers.append(Bundle(os.fspath(bundle), inputs).write)
    with _analysis(inputs, reading) as result:
        for write in writers:
            write(result)
        return result.report


def events(paths: Path | Iterable[Path], **reading: Unpack[Reading]) -> "pl.DataFrame":
    """A row for every device event, and for every missing launch, with its benchmark, rank, round and kind of work."""
    with _analysis(_strings(paths), reading, ListingOptions) as result:
        from tracepipe.event_frame import events_frame

        verdicts = [each.verdict for each in result.provenances]
        listings = [(each.benchmark, each.listing) for each in verdicts if each.listing]
        return events_frame(listings, ignoring(result.options.ignore))


def compare(
    base: Path | Report, new: Path | Report, *, threshold: float = 2, **reading: Unpack[Reading]
) -> "Comparison":
    """Judges `new` against `base`. `threshold` is the least change that counts, in percent."""
    from tracepipe.comparing.runs import compare_runs

    share = _share(threshold)
    base_report, new_report = _reports([base, new], reading)
    return compare_runs(base_report, new_report, share, _options(reading).metric)


def compare_variants(
    run: Path | Report, by: str, *, baseline: str | None = None, threshold: float = 2, **reading: Unpack[Reading]
) -> "Variants":
    """Sets one run's benchmarks side by side, by the values of a pytest parameter or of `test`."""
    from tracepipe.comparing.variants import tabulate_variants

    share = _share(threshold)
    (report,) = _reports([run], reading)
    return tabulate_variants(report, by, baseline, share)


def _reports(runs: list[Path | Report], reading: Reading) -> list[Report]:
    """What one saved report ignored, all must ignore, and all use one metric, or that would look like a change."""
    from tracepipe.comparing.ignoring import on_equal_terms

    sides = [run if isinstance(run, Report) else os.fspath(run) for run in runs]
    sides = [load_report(side) if isinstance(side, str) and is_saved_report(side) else side for side in sides]
    reports = [side if isinstance(side, Report) else analyze(side, **reading) for side in sides]
    options = _options(reading)
    patterns = [*options.ignore, *(pattern for report in reports for pattern in report.options.ignore)]
    return [on_equal_terms(report, patterns, options.metric) for report in reports]


def _analysis(
    paths: tuple[str, ...], reading: Reading, kind: type[Options] = Options
) -> "AbstractContextManager[Analysis]":
    from tracepipe.pipeline.analysis import analysis

    if not paths:
        raise TracepipeError("no path was given")
    progress = reading.get("progress") or (lambda done, total: None)
    return analysis(paths, _options(reading, kind), reading.get("jobs"), reading.get("scheduler"), progress)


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


def _share(percent: float) -> float:
    if not 0 < percent < 100:
        raise TracepipeError("--threshold must lie between 0% and 100%")
    return percent / 100
