"""From paths to a report."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from msgspec import Struct, structs

from tracepipe.catalogue.naming import benchmark_names
from tracepipe.catalogue.series import Catalogue, build_catalogue
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.errors import TracepipeError
from tracepipe.files.discovery import base_name, discover
from tracepipe.files.foreign import NSIGHT, PERFETTO
from tracepipe.logs.results import Published
from tracepipe.matching.offers import Offer, OfferedLog, make_offers
from tracepipe.matching.pairing import section_id
from tracepipe.model import SEVERITIES, Benchmark, Finding, Report, SkippedFile
from tracepipe.names import natural_order
from tracepipe.options import Options
from tracepipe.pipeline import expectations
from tracepipe.pipeline.batch import Job, Outcome, analyze_jobs
from tracepipe.pipeline.schedule import Progress, Schedule, worthwhile_workers
from tracepipe.pipeline.workers import Workers, cluster_workers, local_workers, usable_cpus
from tracepipe.verdicts.ranks import rank_findings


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
        for index, published in expectations.published_results(catalogue, titles).items():
            for benchmark, _ in outcomes[index].benchmarks:
                _add_published(benchmark, published)
        report, jobs_by_name = _assemble(paths, options, catalogue, offers, outcomes, log_findings)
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
    selections = (series.manifest.selection for series in catalogue.series if series.manifest)
    patterns = [pattern for selection in selections if selection for pattern in selection.ignore]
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
    return list(expectations.log_findings(logs, strays, paired))


def _add_published(benchmark: Benchmark, published: Published) -> None:
    """The recorder notes the calls in a round as `iterations`, and the published time is that of one call."""
    calls = "" if "iterations" in published.params else benchmark.params.get("iterations", "")
    benchmark.published_ns = published.time_ns * (int(calls) if calls.isdecimal() else 1)
    benchmark.params = benchmark.params or published.params


def _no_trace_found(paths: Sequence[str], skipped: list[SkippedFile]) -> str:
    message = f"no trace found in {', '.join(paths[:3])}{', ...' * (len(paths) > 3)}"
    if foreign := next((file for file in skipped if file.reason in (NSIGHT, PERFETTO)), None):
        return f"{message}: {foreign.path} is {foreign.reason}"
    telling = [file for file in skipped if len(skipped) == 1 or "UTF-16" in file.reason or "archive" in file.reason]
    if telling:
        return f"{message} ({telling[0].path}: {telling[0].reason})"
    return f"{message}; tracepipe reads the JSON that torch.profiler's export_chrome_trace() writes"


def _assemble(
    paths: Sequence[str],
    options: Options,
    catalogue: Catalogue,
    offers: list[Offer],
    outcomes: list[Outcome],
    log_findings: list[Finding],
) -> tuple[Report, dict[tuple[str, int | None], Job]]:
    entries = [
        (benchmark, findings, (series, offer))
        for series, offer, outcome in zip(catalogue.series, offers, outcomes, strict=True)
        for benchmark, findings in outcome.benchmarks
    ]
    names = benchmark_names([(job[0], benchmark.rank) for benchmark, _, job in entries], catalogue.label)
    for name, (benchmark, own, _) in zip(names, entries, strict=True):
        benchmark.name = name
        for finding in own:
            finding.benchmark, finding.rank = name, None if finding.cause == "absent" else benchmark.rank
    entries.sort(key=lambda entry: (natural_order(entry[0].name), -1 if entry[0].rank is None else entry[0].rank))

    ranks: dict[str, list[Benchmark]] = defaultdict(list)
    for benchmark, _, _ in entries:
        if benchmark.rank is not None:
            ranks[benchmark.name].append(benchmark)
    bundled = {each.name for each, _, (series, _) in entries if series.manifest and series.manifest.selection}
    findings = [
        *(finding for _, own, _ in entries for finding in own),
        *(finding for name, group in ranks.items() for finding in rank_findings(group, name in bundled)),
        *(finding for series in catalogue.series for finding in series.carried if finding.benchmark is None),
        *expectations.unreadable_findings(catalogue.unreadable),
        *log_findings,
    ]
    skipped = catalogue.skipped + [file for outcome in outcomes for file in outcome.skipped]
    report = Report(
        schema_version=1,
        inputs=list(map(base_name, paths)),
        options=structs.replace(
            options, logs=tuple(map(base_name, options.logs)), expect=options.expect and base_name(options.expect)
        ),
        benchmarks=[benchmark for benchmark, _, _ in entries],
        finding_list=sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)),
        traces=[trace for outcome in outcomes for trace in outcome.traces],
        skipped=sorted(skipped, key=lambda file: file.path),
    )
    return report, {(benchmark.name, benchmark.rank): job for benchmark, _, job in entries}
