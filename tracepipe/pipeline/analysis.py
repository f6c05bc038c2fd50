"""From paths to a report."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from msgspec import Struct, structs

from tracepipe.catalogue.series import Catalogue, build_catalogue
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.errors import TracepipeError
from tracepipe.files.discovery import discover
from tracepipe.files.foreign import NSIGHT, PERFETTO
from tracepipe.matching.offers import Offer, OfferedLog, make_offers
from tracepipe.matching.pairing import section_id
from tracepipe.model import Finding, Report, SkippedFile
from tracepipe.options import Options
from tracepipe.pipeline import expectations
from tracepipe.pipeline.assembly import assemble
from tracepipe.pipeline.batch import Job, Outcome, analyze_jobs
from tracepipe.pipeline.published import add_published
from tracepipe.pipeline.schedule import Progress, Schedule, worthwhile_workers
from tracepipe.pipeline.workers import Workers, cluster_workers, local_workers, usable_cpus
from tracepipe.verdicts.log_findings import unmatched_findings


class Analysis(Struct):
    """A report, and the job behind each of its benchmarks, by name and rank, for what needs the inputs again."""

    report: Report
    jobs: dict[tuple[str, int | None], Job]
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

        @cache
        def scratch() -> str:
            if scheduler:
                raise TracepipeError("a cluster's workers cannot share a tar; unpack it, or use a zip")
            return cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tracepipe-"))

        catalogue = build_catalogue(discover(paths, scratch))
        options = _with_bundled_options(options, catalogue)
        with _workers(catalogue, jobs, scheduler) as workers:
            schedule = Schedule(catalogue.series, options, workers, progress)
            logs = expectations.read_logs(catalogue, options, workers)
            titles = TitleIndex(catalogue.series, catalogue.label)
            offers = make_offers(catalogue.series, logs, titles)
            outcomes = schedule.outcomes(offers)
            log_findings = _settle_logs(catalogue, logs, titles, offers, outcomes, options, workers)
        if not any(outcome.benchmarks for outcome in outcomes):
            raise TracepipeError(_no_trace_found(paths, catalogue.skipped + [s for o in outcomes for s in o.skipped]))
        add_published(catalogue, titles, outcomes)
        report, jobs_by_name = assemble(paths, options, catalogue, offers, outcomes, log_findings)
        log_paths = [offered.log.path for offered in logs] + [file.path for file in catalogue.unreadable]
        yield Analysis(report, jobs_by_name, options, log_paths)


def _workers(catalogue: Catalogue, jobs: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    if jobs is not None and jobs < 1:
        raise TracepipeError("--jobs must be at least 1")
    if scheduler:
        return cluster_workers(scheduler)
    worthwhile = worthwhile_workers(catalogue.series)
    return local_workers(min(worthwhile, jobs or usable_cpus()) if worthwhile > 1 else 1)


def _with_bundled_options(options: Options, catalogue: Catalogue) -> Options:
    patterns = [pattern for series in catalogue.series if series.selection for pattern in series.selection.ignore]
    return structs.replace(options, ignore=tuple(dict.fromkeys([*options.ignore, *patterns])))


def _settle_logs(
    catalogue: Catalogue,
    logs: list[OfferedLog],
    titles: TitleIndex,
    offers: list[Offer],
    outcomes: list[Outcome],
    options: Options,
    workers: Workers,
) -> list[Finding]:
    """A log that paired with nothing belongs to the only benchmark without one, which is then matched again."""
    paired = set().union(*(outcome.paired for outcome in outcomes))
    paired |= expectations.twins(logs, paired)
    strays, adopters = [], set()
    for offered in logs:
        if not expectations.is_stray(offered, paired, titles):
            continue
        logless = [
            i for i in offered.audience if any("log" not in each.witnesses for each, _ in outcomes[i].benchmarks)
        ]
        owners = {
            (each.folder, "" if each.is_worker else each.stem) for each in map(catalogue.series.__getitem__, logless)
        }
        if len(owners) != 1:
            strays.append(offered)
            continue
        paired.update(map(section_id, offered.log.sections))
        adopters.update(logless)
        for index in logless:
            offers[index].own += offered.log.sections
    again = {
        index: workers.submit(analyze_jobs, [(catalogue.series[index], offers[index])], options) for index in adopters
    }
    for index, result in again.items():
        (outcomes[index],) = result()
    return list(unmatched_findings(logs, strays, paired))


def _no_trace_found(paths: Sequence[str], skipped: list[SkippedFile]) -> str:
    message = f"no trace found in {', '.join(paths[:3])}{', ...' * (len(paths) > 3)}"
    if foreign := next((file for file in skipped if file.reason in (NSIGHT, PERFETTO)), None):
        return f"{message}: {foreign.path} is {foreign.reason}"
    telling = [file for file in skipped if len(skipped) == 1 or "UTF-16" in file.reason or "archive" in file.reason]
    if telling:
        return f"{message} ({telling[0].path}: {telling[0].reason})"
    return f"{message}; tracepipe reads the JSON that torch.profiler's export_chrome_trace() writes"
