"""Puts the outcomes of all series together as one report."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from tracepipe.catalogue.naming import benchmark_names
from tracepipe.catalogue.series import Catalogue
from tracepipe.files.discovery import base_name
from tracepipe.matching.offers import Offer
from tracepipe.model import SEVERITIES, Benchmark, Finding, Report
from tracepipe.names import natural_order
from tracepipe.options import Options
from tracepipe.pipeline.batch import Job, Outcome
from tracepipe.verdicts.log_findings import unreadable_findings
from tracepipe.verdicts.ranks import rank_findings


def assemble(
    paths: Sequence[str],
    options: Options,
    catalogue: Catalogue,
    offers: list[Offer],
    outcomes: list[Outcome],
    log_findings: list[Finding],
) -> tuple[Report, dict[tuple[str, int | None], Job]]:
    """The report, and the job behind each of its benchmarks, by name and rank."""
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
    bundled = {each.name for each, _, (series, _) in entries if series.selection}
    findings = [
        *(finding for _, own, _ in entries for finding in own),
        *(finding for name, group in ranks.items() for finding in rank_findings(group, name in bundled)),
        *(finding for series in catalogue.series for finding in series.carried if finding.benchmark is None),
        *unreadable_findings(catalogue.unreadable),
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
