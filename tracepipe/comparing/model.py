"""The results of `tracepipe compare`, as plain typed data. Times are integer nanoseconds."""

from typing import Literal

from msgspec import Struct

from tracepipe.model import Finding, Severity
from tracepipe.options import Metric

Verdict = Literal["same", "faster", "slower", "inconclusive"]
Change = Literal["added", "removed", "faster", "slower", "same"]


class KernelChange(Struct, gc=False):
    """A kernel's time in each side's median round. `share` is its part of the whole change, and may exceed 1.

    A name in parentheses stands for overlap or idle time, so that the parts add up in every metric. `launches`
    says how the kernel's count or grid changed, if it did.
    """

    name: str
    change: Change
    base_ns: int | None
    new_ns: int | None
    delta_ns: int
    share: float | None
    launches: str = ""


class Pattern(Struct):
    """A known reason for a difference."""

    kind: Literal["fell_back", "fused", "span", "flush", "environment", "kinds", "repeats", "metric"]
    message: str


class Side(Struct):
    """One side's median run of a benchmark, out of `runs` runs. The times are medians over its complete rounds."""

    name: str
    rank: int | None
    time_ns: int | None
    span_ns: int | None
    rounds: int
    complete_rounds: int
    in_doubt: bool = False
    runs: int = 1


class KindPair(Struct):
    """One kind of work on both sides. If `decides` is set, the benchmark's verdict, times and kernels come from it."""

    title: str
    verdict: Verdict
    ratio: float | None
    base: Side
    new: Side
    decides: bool


class Pair(Struct):
    """One benchmark on both sides. `ratio` is NEW's time over BASE's; the kernels' `delta_ns` add up to the change.

    `threshold` is the smallest change that would have counted: 0.02 is 2%. `p_value` is the result of the Mann-Whitney
    test on the times of the rounds.
    """

    name: str
    rank: int | None
    verdict: Verdict
    reason: str
    ratio: float | None
    p_value: float | None
    base: Side
    new: Side
    patterns: list[Pattern]
    kernels: list[KernelChange]
    metric: Metric = "busy"
    kinds: list[KindPair] = []
    threshold: float | None = None


class Comparison(Struct):
    """The result of `tracepipe compare BASE... NEW`.

    `threshold` is the smallest change that counts for any benchmark without a threshold of its own: 0.02 is 2%.
    """

    schema_version: Literal[1]
    threshold: float
    comparisons: list[Pair]
    only_base: list[Side]
    only_new: list[Side]
    base_findings: list[Finding]
    new_findings: list[Finding]
    metric: Metric = "busy"
    base_runs: int = 1
    new_runs: int = 1
    notes: list[str] = []

    @property
    def compared_nothing(self) -> bool:
        """Whether no benchmark has a time on both sides."""
        return not any(None not in (pair.base.time_ns, pair.new.time_ns) for pair in self.comparisons)

    @property
    def severity(self) -> Severity | None:
        """An error if NEW is slower, has an error or could not be compared at all.

        It is a warning if a verdict is inconclusive, or if NEW has a warning or lacks a benchmark.
        """
        signs = {pair.verdict for pair in self.comparisons} | {finding.severity for finding in self.new_findings}
        if signs & {"slower", "error"} or self.compared_nothing:
            return "error"
        return "warning" if signs & {"inconclusive", "warning"} or self.only_base else None

    @property
    def ok(self) -> bool:
        return self.severity != "error"


class Cell(Struct):
    """One variant. `ratio` and `verdict` compare it with the baseline's cell, if this row has one."""

    benchmark: str
    time_ns: int | None
    ratio: float | None = None
    verdict: Verdict | None = None
    in_doubt: bool = False


class VariantRow(Struct):
    """The benchmarks that differ only in the chosen parameter. `cells` is keyed by that parameter's value."""

    name: str
    rank: int | None
    cells: dict[str, Cell]


class Variants(Struct):
    """The result of `tracepipe compare DIR --by PARAM`."""

    schema_version: Literal[1]
    by: str
    baseline: str
    values: list[str]
    rows: list[VariantRow]
    findings: list[Finding]

    @property
    def severity(self) -> Severity | None:
        """The severity of the worst finding. A difference between variants is never a fault."""
        return self.findings[0].severity if self.findings else None
