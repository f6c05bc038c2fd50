"""From paths to a report."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from msgspec import Struct, structs

from tracepipe.catalogue.series import Catalogue, build_catalogue
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.errors import NoTraceError, TracepipeError
from tracepipe.files.archives import scratch_folder
from tracepipe.files.discovery import discover
from tracepipe.files.foreign import NSIGHT, PERFETTO
from tracepipe.model import Report, SkippedFile
from tracepipe.options import Options
from tracepipe.pairing.offers import make_offers
from tracepipe.pipeline import expectations
from tracepipe.pipeline.assembly import Provenance, assemble
from tracepipe.pipeline.batch import judge_waiting
from tracepipe.pipeline.published import add_published
from tracepipe.pipeline.schedule import Schedule, worthwhile_workers
from tracepipe.pipeline.workers import Progress, Workers, cluster_workers, workers_for
from tracepipe.verdicts.log_findings import unmatched_findings


class Analysis(Struct):
    """A report, and the provenance of each of its benchmarks, for what needs the inputs again."""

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
    """The inputs stay readable, archives included, until the block ends."""
    with ExitStack() as cleanup:
        scratch = _no_scratch if scheduler else scratch_folder(cleanup)
        catalogue = build_catalogue(discover(paths, scratch))
        options = _with_bundled_options(options, catalogue)
        with _workers(catalogue, jobs, scheduler) as workers:
            schedule = Schedule(catalogue.series, options, workers, progress)
            logs = expectations.read_logs(catalogue, options, workers)
            titles = TitleIndex(catalogue.series, catalogue.label)
            offers = make_offers(catalogue.series, logs, titles)
            outcomes = schedule.outcomes(offers)
        judge_waiting(outcomes, options)
        if not any(outcome.verdicts for outcome in outcomes):
            raise NoTraceError(_no_trace_found(paths, catalogue.skipped + [s for o in outcomes for s in o.skipped]))
        add_published(catalogue, titles, outcomes)
        log_findings = unmatched_findings(logs, set().union(*(outcome.paired for outcome in outcomes)), titles)
        report, provenances = assemble(paths, options, catalogue, offers, outcomes, list(log_findings))
        log_paths = [offered.log.path for offered in logs] + [file.path for file in catalogue.unreadable]
        yield Analysis(report, provenances, options, log_paths)


def _no_scratch() -> str:
    raise TracepipeError("a cluster's workers cannot share a tar; unpack it, or use a zip")


def _workers(catalogue: Catalogue, jobs: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    return cluster_workers(scheduler) if scheduler else workers_for(worthwhile_workers(catalogue.series), jobs)


def _with_bundled_options(options: Options, catalogue: Catalogue) -> Options:
    patterns = [pattern for series in catalogue.series if series.selection for pattern in series.selection.ignore]
    return structs.replace(options, ignore=tuple(dict.fromkeys([*options.ignore, *patterns])))


def _no_trace_found(paths: Sequence[str], skipped: list[SkippedFile]) -> str:
    message = f"no trace found in {', '.join(paths[:3])}{', ...' * (len(paths) > 3)}"
    if foreign := next((file for file in skipped if file.reason in (NSIGHT, PERFETTO)), None):
        return f"{message}: {foreign.path} is {foreign.reason}"
    telling = [file for file in skipped if len(skipped) == 1 or "UTF-16" in file.reason or "archive" in file.reason]
    if telling:
        return f"{message} ({telling[0].path}: {telling[0].reason})"
    return f"{message}; tracepipe reads the JSON that torch.profiler's export_chrome_trace() writes"
