"""Pairs the benchmarks of BASE's runs and NEW's, and compares each pair."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tracepipe.comparing.identities import Identity, common_identities
from tracepipe.comparing.model import Comparison
from tracepipe.comparing.noise import SMALL_CHANGE
from tracepipe.comparing.pairs import compare_benchmarks, note_fallback, side_of
from tracepipe.comparing.thresholds import Thresholds
from tracepipe.model import Benchmark, Finding, Report
from tracepipe.options import Metric
from tracepipe.prose import listed
from tracepipe.reruns import last_runs


def compare_runs(base: Sequence[Report], new: Sequence[Report], thresholds: Thresholds, metric: Metric) -> Comparison:
    """Compares all benchmarks of the two sides. Each side's runs must be in the order in which they were recorded."""
    (base, base_notes), (new, new_notes) = _without_earlier_runs("BASE", base), _without_earlier_runs("NEW", new)
    identities = list(common_identities([[(each.name, each.rank) for each in run.benchmarks] for run in (*base, *new)]))
    before, after = _by_identity(base, identities[: len(base)]), _by_identity(new, identities[len(base) :])
    pairs = [
        note_fallback(compare_benchmarks(before[key], runs, thresholds.of(key[0])), metric)
        for key, runs in after.items()
        if key in before
    ]
    # A benchmark that BASE itself had already dropped is not missing from NEW.
    still_in_base = zip(identities[len(base) - 1], base[-1].benchmarks, strict=True)
    unmatched = thresholds.unmatched(name for name, _ in after)
    return Comparison(
        schema_version=1,
        threshold=thresholds.general or SMALL_CHANGE,
        comparisons=pairs,
        only_base=[side_of(each) for key, each in still_in_base if key not in after],
        only_new=[side_of(runs[-1]) for key, runs in after.items() if key not in before],
        base_findings=_findings(base),
        new_findings=_findings(new),
        metric=metric,
        base_runs=len(base),
        new_runs=len(new),
        notes=[*base_notes, *new_notes, *(f"The --threshold for {each!r} matches no benchmark." for each in unmatched)],
    )


def _without_earlier_runs(side: str, runs: Sequence[Report]) -> tuple[list[Report], list[str]]:
    reports, reruns = zip(*map(last_runs, runs), strict=True)
    names = listed(list(dict.fromkeys(name for names in reruns for name in names)))
    note = f"{side} was recorded into one folder more than once. Only the last run is judged: {names}."
    return list(reports), [note] if names else []


def _by_identity(runs: Sequence[Report], identities: Iterable[Sequence[Identity]]) -> dict[Identity, list[Benchmark]]:
    benchmarks = defaultdict(list)
    for run, own in zip(runs, identities, strict=True):
        for identity, benchmark in zip(own, run.benchmarks, strict=True):
            benchmarks[identity].append(benchmark)
    return benchmarks


def _findings(runs: Sequence[Report]) -> list[Finding]:
    """Returns the findings of all runs, listing only once a finding that several runs have."""
    return list({(each.benchmark, each.rank, each.message): each for run in runs for each in run.finding_list}.values())
