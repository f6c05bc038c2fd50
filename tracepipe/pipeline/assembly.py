"""Puts the outcomes of all series together as one report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from msgspec import Struct, structs

from tracepipe.catalogue.naming import Unnamed, benchmark_names
from tracepipe.catalogue.series import Catalogue, Series
from tracepipe.files.discovery import base_name
from tracepipe.model import SEVERITIES, Benchmark, Finding, Report, SkippedFile
from tracepipe.names import natural_order
from tracepipe.options import Options
from tracepipe.pairing.candidates import CandidateLogs
from tracepipe.pipeline.batch import Job, SeriesResult
from tracepipe.verdicts.batch import Verdict
from tracepipe.verdicts.file_findings import dead_link_findings
from tracepipe.verdicts.log_findings import unreadable_findings
from tracepipe.verdicts.ranks import rank_findings

_HOST_ONLY = "a trace of the host alone; the workers' traces beside it hold the device's work"


class Provenance(Struct):
    """The series and logs that a benchmark came from, and its verdict. A bundle is made from these."""

    job: Job
    verdict: Verdict


def assemble(
    paths: Sequence[str],
    options: Options,
    catalogue: Catalogue,
    candidates_by_series: list[CandidateLogs],
    outcomes: list[SeriesResult],
    log_findings: list[Finding],
) -> tuple[Report, list[Provenance]]:
    """Returns the report, and the provenance of each of its benchmarks."""
    skipped = catalogue.skipped + [file for outcome in outcomes for file in outcome.skipped]
    entries = []
    for series, candidate_logs, outcome, is_front_end in zip(
        catalogue.series, candidates_by_series, outcomes, _front_ends(catalogue.series, outcomes), strict=True
    ):
        if is_front_end:
            skipped += [SkippedFile(file.source.path, _HOST_ONLY) for file in series.files]
        else:
            entries += [(verdict, series, candidate_logs) for verdict in outcome.verdicts]
    unnamed = {
        (id(series), verdict.stem, verdict.benchmark.rank): Unnamed(series, verdict.stem, verdict.benchmark.rank)
        for verdict, series, _ in entries
    }
    names = dict(zip(unnamed, benchmark_names(list(unnamed.values()), catalogue.label), strict=True))
    for verdict, series, _ in entries:
        name = "/".join(filter(None, [names[id(series), verdict.stem, verdict.benchmark.rank], verdict.label]))
        verdict.benchmark.name = name
        for finding in verdict.findings:
            finding.benchmark, finding.rank = name, verdict.benchmark.rank
        verdict.findings += [structs.replace(each, benchmark=each.benchmark and name) for each in series.carried]
    entries.sort(key=lambda entry: _report_order(entry[0].benchmark))
    benchmarks = [verdict.benchmark for verdict, _, _ in entries]

    ranks: dict[str, list[Benchmark]] = defaultdict(list)
    for benchmark in benchmarks:
        if benchmark.rank is not None:
            ranks[benchmark.name].append(benchmark)
    bundled = {verdict.benchmark.name for verdict, series, _ in entries if series.selection}
    findings = [
        *(finding for verdict, _, _ in entries for finding in verdict.findings),
        *(finding for name, group in ranks.items() for finding in rank_findings(group, name in bundled)),
        *unreadable_findings(catalogue.unreadable),
        *dead_link_findings(catalogue.dead_links),
        *log_findings,
        *_unused_marker_findings(options, benchmarks),
    ]
    recorded_ns = max(outcome.recorded_ns for outcome in outcomes)
    report = Report(
        schema_version=2,
        recorded_at=datetime.fromtimestamp(recorded_ns / 1e9, UTC) if recorded_ns else None,
        inputs=list(map(base_name, paths)),
        options=structs.replace(
            options, logs=tuple(map(base_name, options.logs)), expect=options.expect and base_name(options.expect)
        ),
        benchmarks=benchmarks,
        finding_list=sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)),
        traces=[trace for outcome in outcomes for trace in outcome.traces],
        skipped=sorted(skipped, key=lambda file: file.path),
    )
    return report, [Provenance((series, candidate_logs), verdict) for verdict, series, candidate_logs in entries]


def _front_ends(all_series: list[Series], outcomes: list[SeriesResult]) -> list[bool]:
    """Returns, for each series, whether it comes from a server's front end, which uses no device itself.

    Such a trace is skipped. A process with a rank is expected to use a device, so its empty trace stays an error.
    """
    ranked = [any(verdict.benchmark.rank is not None for verdict in each.verdicts) for each in outcomes]
    working = [each.folder for each, outcome in zip(all_series, outcomes, strict=True) if not outcome.is_host_only]
    with_ranks = {each.folder for each, is_ranked in zip(all_series, ranked, strict=True) if is_ranked}.intersection(
        working
    )
    return [
        outcome.is_host_only
        and each.is_worker
        and not is_ranked
        and (each.folder in with_ranks or (each.stem.endswith("async_llm") and each.folder in working))
        for each, outcome, is_ranked in zip(all_series, outcomes, ranked, strict=True)
    ]


def _unused_marker_findings(options: Options, benchmarks: list[Benchmark]) -> Iterator[Finding]:
    if options.round_marker and not any(each.cut and each.cut.marks for each in benchmarks):
        message = "--round-marker matches no range that launched work, so no file was cut at marked ranges."
        yield Finding(kind="set_aside", severity="warning", message=message)


def _report_order(benchmark: Benchmark) -> tuple[list[str], int]:
    return natural_order(benchmark.name), -1 if benchmark.rank is None else benchmark.rank
