"""Puts the outcomes of all series together as one report."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct, structs

from tracepipe.catalogue.naming import benchmark_names
from tracepipe.catalogue.series import Catalogue
from tracepipe.files.discovery import base_name
from tracepipe.model import SEVERITIES, Benchmark, Finding, Report
from tracepipe.names import natural_order
from tracepipe.options import Options
from tracepipe.pairing.offers import Offer
from tracepipe.pipeline.batch import Job, Outcome
from tracepipe.verdicts.batch import Verdict
from tracepipe.verdicts.log_findings import unreadable_findings
from tracepipe.verdicts.ranks import rank_findings


class Provenance(Struct):
    """Where a benchmark came from, and its verdict, with what a bundle needs."""

    job: Job
    verdict: Verdict


def assemble(
    paths: Sequence[str],
    options: Options,
    catalogue: Catalogue,
    offers: list[Offer],
    outcomes: list[Outcome],
    log_findings: list[Finding],
) -> tuple[Report, list[Provenance]]:
    """The report, and the provenance of each of its benchmarks."""
    entries = [
        (verdict, series, offer)
        for series, offer, outcome in zip(catalogue.series, offers, outcomes, strict=True)
        for verdict in outcome.verdicts
    ]
    ranked = {(id(series), verdict.benchmark.rank): (series, verdict.benchmark.rank) for verdict, series, _ in entries}
    names = dict(zip(ranked, benchmark_names(list(ranked.values()), catalogue.label), strict=True))
    for verdict, series, _ in entries:
        name = "/".join(filter(None, [names[id(series), verdict.benchmark.rank], verdict.label]))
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
        *log_findings,
    ]
    skipped = catalogue.skipped + [file for outcome in outcomes for file in outcome.skipped]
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
    return report, [Provenance((series, offer), verdict) for verdict, series, offer in entries]


def _report_order(benchmark: Benchmark) -> tuple[list[str], int]:
    return natural_order(benchmark.name), -1 if benchmark.rank is None else benchmark.rank
