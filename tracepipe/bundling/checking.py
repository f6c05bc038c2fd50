"""Checks that a bundle gives its findings again, by analysing a sample of its benchmarks.

Analysing all of them would cost as much as the first analysis did.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from tracepipe.bundling.evidence import Evidence, EvidenceFile
from tracepipe.bundling.selection import findings_by_benchmark
from tracepipe.model import Finding, Report
from tracepipe.options import Options
from tracepipe.pipeline.analysis import analysis

MOST_FOLDERS = 100
MOST_EVENTS = 50_000
"""The limits of the sample. Analysing so many folders, or so many device events, takes a few tenths of a second."""


class Check:
    """Keeps a copy of the sample's files in `folder` while the bundle is written, and then analyses them."""

    def __init__(self, all_evidence: Sequence[Evidence], report: Report, folder: Path) -> None:
        self._findings = findings_by_benchmark(report)
        self._options = Options(metric=report.options.metric)
        self._folder = folder
        self._sampled_names = self._sample(all_evidence)
        self._sampled_folders = {each.folder for each in all_evidence if each.benchmark.name in self._sampled_names}

    def keep_if_sampled(self, file: EvidenceFile) -> None:
        if file.folder in self._sampled_folders:
            path = self._folder / file.folder / file.name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(b"".join(file.pieces))

    def failures(self) -> list[str]:
        """The benchmarks of the sample whose files do not give their findings again."""
        if not self._sampled_names:
            return []
        with analysis([str(self._folder)], self._options) as again:
            found = findings_by_benchmark(again.report)
        return [name for name in self._sampled_names if _summary(found[name]) != _summary(self._findings[name])]

    def _sample(self, all_evidence: Sequence[Evidence]) -> list[str]:
        """Benchmarks, each with all its ranks. One with each sort of finding comes first, then a second, and so on."""
        by_name = defaultdict(list)
        for evidence in all_evidence:
            by_name[evidence.benchmark.name].append(evidence)
        turns, seen = {}, Counter[object]()
        for name in by_name:
            sort = frozenset((each.kind, each.cause, each.severity, *each.witnesses) for each in self._findings[name])
            seen[sort] += 1
            turns[name] = seen[sort]
        sample, folders_left, events_left = [], MOST_FOLDERS, MOST_EVENTS
        for name in sorted(by_name, key=turns.__getitem__):
            ranks = by_name[name]
            if len(ranks) <= folders_left and (events := sum(map(_events_in, ranks))) <= events_left:
                sample.append(name)
                folders_left, events_left = folders_left - len(ranks), events_left - events
        return sample


def _events_in(evidence: Evidence) -> int:
    return sum(each.events for each in evidence.benchmark.rounds if each.number in evidence.rounds)


def _summary(findings: list[Finding]) -> set[tuple[object, ...]]:
    """What must be the same in the bundle: the errors and warnings, apart from their wording and their times."""
    serious = (each for each in findings if each.severity != "info")
    return {(each.kind, each.cause, each.severity, each.rank, each.kernel, *each.rounds) for each in serious}
