"""Chooses the benchmarks and rounds that a bundle needs to show its findings."""

import re
from collections import defaultdict

from tracepipe.bundling.evidence import Evidence
from tracepipe.model import Benchmark, Finding, Report
from tracepipe.pipeline.analysis import Analysis

_CARRIED_KINDS = (
    "damaged",
    "unfinished",
    "unmatched_log",
    "outside_rounds",
    "ranks",
    "set_aside",
    "other_thread",
    "dropped",
)
"""These findings rest on what a bundle cannot hold: a broken or absent file, a log, a thread or a profiler's message.

They are copied into the manifests instead.
"""
_UNSAFE = re.compile(r"[^A-Za-z0-9]+")

Findings = dict[str | None, list[Finding]]


def choose_evidence(original: Analysis, report: Report) -> list[Evidence]:
    """Takes the benchmarks with a finding. If there is none, it takes the first, so that the bundle can be analysed."""
    findings = findings_by_benchmark(report)
    of_rank = defaultdict(list)
    for finding in report.finding_list:
        of_rank[finding.benchmark, finding.rank].append(finding)
    entries = list(zip(report.benchmarks, original.provenances, strict=True))
    chosen: list[Evidence] = []
    for benchmark, provenance in [entry for entry in entries if entry[0].name in findings] or entries[:1]:
        folder = f"{len(chosen):03}-{_UNSAFE.sub('_', benchmark.name)[:32].strip('_')}"
        rounds = _rounds_to_show(benchmark, of_rank[benchmark.name, benchmark.rank]) | provenance.verdict.relied_on
        chosen.append(Evidence(benchmark, provenance, folder, rounds, []))
    # A finding about all ranks goes into its benchmark's first folder, and one about no benchmark into the very first.
    by_rank = {(each.benchmark.name, each.benchmark.rank): each for each in chosen}
    firsts: dict[str | None, Evidence] = {each.benchmark.name: each for each in reversed(chosen)}
    for name, own in findings.items():
        for finding in own:
            if finding.kind in _CARRIED_KINDS:
                (by_rank.get((name or "", finding.rank)) or firsts.get(name, chosen[0])).carried.append(finding)
    return chosen


def _rounds_to_show(benchmark: Benchmark, findings: list[Finding]) -> set[int]:
    """The rounds that the findings name or were compared with, and a complete one to give the time."""
    shown = {n for each in findings if each.kind not in _CARRIED_KINDS for n in (*each.rounds, *each.compared_rounds)}
    complete = benchmark.complete_rounds
    # Without a complete round, any round will do to keep the folder from being empty.
    spare = complete or ([] if shown else benchmark.rounds)
    if spare and not any(each.number in shown for each in complete):
        shown.add(min(spare, key=lambda each: abs(each.device_ns - (benchmark.time_ns or 0))).number)
    return shown


def findings_by_benchmark(report: Report) -> Findings:
    findings: Findings = defaultdict(list)
    for finding in report.finding_list:
        findings[finding.benchmark].append(finding)
    return findings
