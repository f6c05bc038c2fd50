"""Applies a comparison's metric and `--ignore` patterns to a saved report."""

from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from tracepipe.metrics import retimed
from tracepipe.model import Benchmark, Report, Round
from tracepipe.options import Ignored, Metric, ignoring

_NO_OVERLAP = 0.995
"""Rounded timestamps let the kernels of one stream overlap by a few nanoseconds."""


def on_equal_terms(report: Report, patterns: Sequence[str], metric: Metric) -> Report:
    """Returns the report timed in `metric`, without the kernels that match `patterns`.

    Only the fields that a comparison reads are updated. A round that was not complete stays incomplete.
    """
    if set(patterns) <= set(report.options.ignore):
        return structs.replace(report, benchmarks=[retimed(each, metric) for each in report.benchmarks])
    ignored = ignoring(patterns)
    findings = [each for each in report.finding_list if not (each.kind == "extra" and all(map(ignored, each.kernels)))]
    benchmarks = [_without(each, ignored, metric) for each in report.benchmarks]
    return structs.replace(report, benchmarks=benchmarks, finding_list=findings)


def _without(benchmark: Benchmark, ignored: Ignored, metric: Metric) -> Benchmark:
    """Returns the benchmark without its ignored kernels.

    Their part of the busy time is known only if no kernels overlap, and their part of the span never is. Where it is
    not known, the result is timed in the `sum` metric.
    """
    dropped = Counter[int]()
    for kernel in benchmark.kernels:
        dropped.update(kernel.round_ns if ignored(kernel.name) else {})
    if not dropped:
        return retimed(benchmark, metric)

    def without_ignored_time(round_: Round) -> Round:
        time = dropped[round_.number]
        return structs.replace(round_, device_ns=round_.device_ns - time, busy_ns=max(0, round_.busy_ns - time))

    is_known = metric == "busy" and all(
        each.busy_ns >= _NO_OVERLAP * each.device_ns for each in benchmark.complete_rounds
    )
    copy = retimed(benchmark, metric if is_known else "sum", list(map(without_ignored_time, benchmark.rounds)))
    copy.kernels = [kernel for kernel in benchmark.kernels if not ignored(kernel.name)]
    return copy
