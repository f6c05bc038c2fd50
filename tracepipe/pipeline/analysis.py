"""Runs the whole analysis, from the user's paths to a report."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from msgspec import Struct, structs

from tracepipe.catalogue.series import Catalogue, build_catalogue
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.errors import NoTraceError
from tracepipe.files.archives import no_scratch, scratch_folder
from tracepipe.files.discovery import discover, with_archives_opened
from tracepipe.files.foreign import NSIGHT, PERFETTO
from tracepipe.model import Report, SkippedFile
from tracepipe.options import Options
from tracepipe.pairing.candidates import find_candidate_logs
from tracepipe.pipeline import log_reading
from tracepipe.pipeline.assembly import Provenance, assemble
from tracepipe.pipeline.batch import SeriesResult, judge_waiting
from tracepipe.pipeline.published import add_published
from tracepipe.pipeline.schedule import Schedule, worthwhile_workers
from tracepipe.pipeline.workers import Progress, Workers, cluster_workers, workers_for
from tracepipe.privacy.mask import Mask
from tracepipe.redaction import public_url
from tracepipe.verdicts.log_findings import unmatched_findings

_FOREIGN = re.compile("a (?:trace|report) of")
_HELPFUL_REASON = re.compile("UTF-16|archive|corrupt|packed")


class Analysis(Struct):
    """A report, and where each of its benchmarks came from. A bundle needs that to read the inputs again."""

    report: Report
    provenances: list[Provenance]
    options: Options
    log_paths: list[str]


@contextmanager
def analysis(
    paths: Sequence[str],
    options: Options,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Iterator[Analysis]:
    """Analyses the paths. The inputs, unpacked archives included, stay readable until the `with` block ends."""
    with ExitStack() as cleanup:
        scratch = no_scratch if scheduler else scratch_folder(cleanup)
        inputs = discover(paths, scratch)
        try:
            result = _analyze(paths, build_catalogue(inputs), options, jobs, scheduler, progress)
        except NoTraceError:
            # An archive beside traces is likely a copy of them or a bundle, so archives inside a folder are opened only
            # when no trace was found.
            if (opened := with_archives_opened(inputs, scratch)) is None:
                raise
            result = _analyze(paths, build_catalogue(opened), options, jobs, scheduler, progress)
        yield result


def _analyze(
    paths: Sequence[str],
    catalogue: Catalogue,
    options: Options,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> Analysis:
    options = _with_bundled_options(options, catalogue)
    with _workers(catalogue, jobs, scheduler) as workers:
        schedule = Schedule(catalogue.series, options, workers, progress)
        logs = log_reading.read_logs(catalogue, options, workers)
        titles = TitleIndex(catalogue.series, catalogue.label)
        candidates_by_series = find_candidate_logs(catalogue.series, logs, titles)
        outcomes = schedule.outcomes(candidates_by_series)
    judge_waiting(outcomes, options)
    if not any(outcome.verdicts for outcome in outcomes):
        skipped = catalogue.unreadable + catalogue.skipped + [file for each in outcomes for file in each.skipped]
        raise NoTraceError(_no_trace_found(paths, skipped))
    add_published(catalogue, titles, outcomes)
    log_findings = unmatched_findings(logs, set().union(*(outcome.paired for outcome in outcomes)), titles)
    report, provenances = assemble(paths, options, catalogue, candidates_by_series, outcomes, list(log_findings))
    unfinished = [file.source.path for series in catalogue.series for file in series.files if file.is_temporary]
    mask = Mask.for_report(report, unfinished, _stems_with_their_pid(catalogue, outcomes))
    log_paths = [found_log.log.path for found_log in logs] + [file.path for file in catalogue.unreadable]
    return Analysis(mask.report(report), provenances, options, list(map(mask.path, log_paths)))


def _stems_with_their_pid(catalogue: Catalogue, outcomes: list[SeriesResult]) -> set[str]:
    """Returns the file stems that end in the pid of the recorded process. The rest of such a stem is a host name."""
    return {
        series.stem
        for series, outcome in zip(catalogue.series, outcomes, strict=True)
        if any(series.stem.endswith(f"_{process}") for process in outcome.processes if process)
    }


def _workers(catalogue: Catalogue, jobs: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    return cluster_workers(scheduler) if scheduler else workers_for(worthwhile_workers(catalogue.series), jobs)


def _with_bundled_options(options: Options, catalogue: Catalogue) -> Options:
    """Adds the `--ignore` patterns that all benchmarks have stored in their bundles to the options."""
    bundled = [series.selection.ignore if series.selection else () for series in catalogue.series]
    shared = [pattern for pattern in next(iter(bundled), ()) if all(pattern in each for each in bundled)]
    return structs.replace(options, ignore=tuple(dict.fromkeys([*options.ignore, *shared])))


def _no_trace_found(paths: Sequence[str], skipped: list[SkippedFile]) -> str:
    """Returns the error message, with the skipped file that best explains why nothing was found."""
    message = f"no trace found in {', '.join(map(_shown_path, paths[:3]))}{', ...' * (len(paths) > 3)}"
    mask = Mask([file.path for file in skipped])
    if foreign := next(
        (file for file in skipped if file.reason in (NSIGHT, PERFETTO) or _FOREIGN.match(file.reason)), None
    ):
        return f"{message}: {mask.path(foreign.path)} is {foreign.reason}"
    helpful = [file for file in skipped if len(skipped) == 1 or _HELPFUL_REASON.search(file.reason)]
    if helpful:
        return f"{message} ({mask.path(helpful[0].path)}: {mask.message(helpful[0].reason)})"
    return f"{message}; tracepipe reads the JSON that torch.profiler's export_chrome_trace() writes, and nsys's files"


def _shown_path(path: str) -> str:
    return public_url(path) if "://" in path else path
