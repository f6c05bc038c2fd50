"""Chooses the rounds of a bundle, and proves the choice by analysing it."""

import re
from collections import defaultdict
from pathlib import Path

from msgspec import Struct

from tracepipe.bundling.evidence import write_manifest, write_rounds
from tracepipe.manifest import Selection
from tracepipe.model import Benchmark, Finding, Report
from tracepipe.options import Options
from tracepipe.pipeline.analysis import Analysis, analysis
from tracepipe.pipeline.batch import Job

_CARRIED_KINDS = ("damaged", "unfinished", "unmatched_log", "outside_rounds", "ranks")
"""Their evidence is a broken file, an absent one or a foreign log, which a bundle cannot hold."""
_UNSAFE = re.compile(r"[^A-Za-z0-9]+")

Findings = dict[str | None, list[Finding]]


class _Exhibit(Struct):
    """One benchmark and rank. `spare` holds the rounds that no finding names, the most typical first."""

    benchmark: Benchmark
    job: Job
    folder: Path
    named: set[int]
    spare: list[int]


def gather_evidence(original: Analysis, report: Report, folder: Path) -> list[str]:
    """Fills the folder for the public `report`. Returns the benchmarks whose findings it does not reproduce."""
    findings = _by_benchmark(report)
    exhibits = pending = _exhibits(original, report, findings, folder)
    for index, exhibit in enumerate(exhibits):
        own = [
            each
            for each in findings[exhibit.benchmark.name]
            if _is_for(each, exhibit, exhibits[index - 1] if index else None)
        ]
        carried = [each for each in own if each.kind in _CARRIED_KINDS] + findings[None] * (index == 0)
        write_manifest(exhibit.folder, exhibit.benchmark, Selection(original.options.ignore, tuple(carried)))

    # One sound round is mostly enough. Where rounds are the only witness, it takes two, or a majority.
    for attempt in range(4):
        for exhibit in pending:
            spare = exhibit.spare[: (1, 2, len(exhibit.named) + 1, None)[attempt]]
            write_rounds(
                exhibit.folder, exhibit.job, exhibit.benchmark.rank, exhibit.named.union(spare), original.options
            )
        with analysis([str(folder)], Options()) as again:
            found = _by_benchmark(again.report)
        pending = [
            each for each in exhibits if _gist(found[each.benchmark.name]) != _gist(findings[each.benchmark.name])
        ]
        if not pending:
            break
    return list(dict.fromkeys(each.benchmark.name for each in pending))


def _exhibits(original: Analysis, report: Report, findings: Findings, folder: Path) -> list[_Exhibit]:
    """The benchmarks with a finding; if there is none, the first, so that the bundle can be analysed."""
    entries = list(zip(report.benchmarks, original.jobs.values(), strict=True))
    exhibits: list[_Exhibit] = []
    for benchmark, job in [entry for entry in entries if findings[entry[0].name]] or entries[:1]:
        own = [
            each for each in findings[benchmark.name] if each.rank == benchmark.rank and each.kind not in _CARRIED_KINDS
        ]
        named = {number for each in own for number in each.rounds}
        spare = sorted(
            benchmark.rounds, key=lambda each: (not each.complete, abs(each.device_ns - (benchmark.time_ns or 0)))
        )
        place = folder / f"{len(exhibits):03}-{_UNSAFE.sub('_', benchmark.name)[:32].strip('_')}"
        exhibits.append(
            _Exhibit(benchmark, job, place, named, [each.number for each in spare if each.number not in named])
        )
    return exhibits


def _is_for(finding: Finding, exhibit: _Exhibit, previous: _Exhibit | None) -> bool:
    """A finding about all ranks goes with the first."""
    if finding.cause == "absent":
        return previous is None or previous.benchmark.name != exhibit.benchmark.name
    return finding.rank == exhibit.benchmark.rank


def _by_benchmark(report: Report) -> Findings:
    findings: Findings = defaultdict(list)
    for finding in report.finding_list:
        findings[finding.benchmark].append(finding)
    return findings


def _gist(findings: list[Finding]) -> set[tuple[object, ...]]:
    return {(each.kind, each.cause, each.severity, each.rank, each.kernel, *each.rounds) for each in findings}
