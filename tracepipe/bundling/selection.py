"""Chooses the rounds of a bundle from the evidence of its findings, and checks the choice by analysing it."""

import re
from collections import defaultdict
from pathlib import Path

from tracepipe.bundling.evidence import Exhibit, write_exhibit
from tracepipe.model import Benchmark, Finding, Report
from tracepipe.options import Options
from tracepipe.pipeline.analysis import Analysis, analysis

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
"""Their evidence is a broken file, an absent one, a log, a thread or a message that a bundle cannot hold."""
_UNSAFE = re.compile(r"[^A-Za-z0-9]+")

Findings = dict[str | None, list[Finding]]


def gather_evidence(original: Analysis, report: Report, folder: Path) -> list[str]:
    """Fills the folder for the public `report`. Returns the benchmarks whose findings it does not reproduce."""
    findings = _by_benchmark(report)
    exhibits = _exhibits(original, report, findings, folder)
    for exhibit in exhibits:
        write_exhibit(exhibit, original.options)
    with analysis([str(folder)], Options(metric=original.options.metric)) as again:
        found = _by_benchmark(again.report)
    names = dict.fromkeys(each.benchmark.name for each in exhibits)
    return [name for name in names if _gist(found[name]) != _gist(findings[name])]


def _exhibits(original: Analysis, report: Report, findings: Findings, folder: Path) -> list[Exhibit]:
    """The benchmarks with a finding; if there is none, the first, so that the bundle can be analysed."""
    entries = list(zip(report.benchmarks, original.provenances, strict=True))
    carried = {name: [each for each in own if each.kind in _CARRIED_KINDS] for name, own in findings.items()}
    exhibits: list[Exhibit] = []
    for benchmark, provenance in [entry for entry in entries if findings[entry[0].name]] or entries[:1]:
        own = [each for each in findings[benchmark.name] if each.rank == benchmark.rank]
        place = folder / f"{len(exhibits):03}-{_UNSAFE.sub('_', benchmark.name)[:32].strip('_')}"
        rounds = _rounds_to_show(benchmark, own) | provenance.verdict.relied_on
        exhibits.append(Exhibit(benchmark, provenance, place, rounds, []))
    # A finding of no one rank goes with its benchmark's first folder, and one of no benchmark with the first of all.
    places = {(each.benchmark.name, each.benchmark.rank): each for each in exhibits}
    firsts: dict[str | None, Exhibit] = {each.benchmark.name: each for each in reversed(exhibits)}
    for name, own in carried.items():
        for finding in own:
            (places.get((name or "", finding.rank)) or firsts.get(name, exhibits[0])).carried.append(finding)
    return exhibits


def _rounds_to_show(benchmark: Benchmark, findings: list[Finding]) -> set[int]:
    """Those that the findings name, those that their witnesses relied on, and a complete one for the time."""
    shown = {n for each in findings if each.kind not in _CARRIED_KINDS for n in (*each.rounds, *each.compared_rounds)}
    complete = benchmark.complete_rounds
    if not any(each.number in shown for each in complete) and (spare := complete or benchmark.rounds * (not shown)):
        shown.add(min(spare, key=lambda each: abs(each.device_ns - (benchmark.time_ns or 0))).number)
    return shown


def _by_benchmark(report: Report) -> Findings:
    findings: Findings = defaultdict(list)
    for finding in report.finding_list:
        findings[finding.benchmark].append(finding)
    return findings


def _gist(findings: list[Finding]) -> set[tuple[object, ...]]:
    loud = (each for each in findings if each.severity != "info")
    return {(each.kind, each.cause, each.severity, each.rank, each.kernel, *each.rounds) for each in loud}
