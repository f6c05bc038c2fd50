"""`--ignore` for a report that was made without it."""

from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from tracepipe.model import Benchmark, Doubt, Report, median
from tracepipe.options import Ignored, ignoring


def without_ignored(report: Report, patterns: Sequence[str]) -> Report:
    """Only what a comparison reads is brought up to date. A round that was not complete stays left out."""
    if set(patterns) <= set(report.options.ignore):
        return report
    ignored = ignoring(patterns)
    findings = [each for each in report.finding_list if not (each.kind == "extra" and all(map(ignored, each.kernels)))]
    return structs.replace(
        report, benchmarks=[_without(each, ignored) for each in report.benchmarks], finding_list=findings
    )


def _without(benchmark: Benchmark, ignored: Ignored) -> Benchmark:
    dropped = Counter[int]()
    for kernel in benchmark.kernels:
        dropped.update(kernel.round_ns if ignored(kernel.name) else {})
    rounds = [structs.replace(each, device_ns=each.device_ns - dropped[each.number]) for each in benchmark.rounds]
    time_ns = median([each.device_ns for each in rounds if each.complete])
    if doubt := benchmark.doubt:  # every reading loses what the time does
        less = (benchmark.time_ns or 0) - (time_ns or 0)
        doubt = Doubt(*(None if each is None else max(0, each - less) for each in (doubt.least_ns, doubt.most_ns)))
    return structs.replace(
        benchmark,
        doubt=doubt,
        rounds=rounds,
        kernels=[kernel for kernel in benchmark.kernels if not ignored(kernel.name)],
        time_ns=time_ns,
    )
