"""The report: plain typed data, from which every output is made. Times are integer nanoseconds."""

from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from tracepipe.options import Metric, Options
from tracepipe.prose import counted

if TYPE_CHECKING:
    import polars as pl

Status = Literal["sound", "faulty", "doubtful", "varied", "unchecked"]
Witness = Literal["log", "launch_calls", "operators", "graph_ids", "clock", "process", "rounds"]
Severity = Literal["error", "warning", "info"]
Fault = Literal["unrecorded", "no_launch", "unexpected"]
Cause = Literal[Fault, "unlisted", "spillover", "absent", "uneven"]
Kind = Literal[
    "missing",
    "extra",
    "empty",
    "damaged",
    "unfinished",
    "timestamps",
    "unexplained_time",
    "other_thread",
    "set_aside",
    "unmatched_log",
    "skew",
    "ranks",
    "outside_rounds",
    "dropped",
]
BEYOND_KERNELS = {"busy": "(overlap, counted once)", "span": "(idle time, less overlap)"}
TIMING_OVERHEAD_NS = 100_000
"""Launching, synchronising and the events themselves add 30 to 90 us to an elapsed time."""
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


def median(values: Sequence[int]) -> int | None:
    """To the nanosecond, with a half rounded up."""
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2] + 1) // 2 if ordered else None


class Difference(Struct, frozen=True, gc=False):
    """A missing or unexpected launch. `position` counts from 0; `duration_ns` is an estimate if it is missing.

    `operator` is the host operator that launched it. If `in_doubt`, no witness proves the difference to be a fault.
    """

    fault: Fault
    kernel: str | None
    position: int
    duration_ns: int | None
    operator: str | None = None
    in_doubt: bool = False


class DifferenceGroup(Struct, frozen=True, gc=False):
    """`count` missing or extra launches that lie close together. `position` is that of the first, counted from 0."""

    position: int
    count: int
    is_extra: bool


class Round(Struct, gc=False):
    """One run of a benchmark. Only a complete round's times can be trusted.

    `differences` lists the first 50 missing or extra launches, and `more_differences` says where the others are.
    """

    number: int
    events: int
    recorded_ns: int
    device_ns: int
    listed_ns: int | None
    kernel_ns: int
    busy_ns: int
    span_ns: int
    corrected_ns: int | None
    complete: bool = True
    missing: int = 0
    extra: int = 0
    unchecked: int = 0
    differences: tuple[Difference, ...] = ()
    more_differences: tuple[DifferenceGroup, ...] = ()

    def time(self, metric: Metric) -> int:
        return self.busy_ns if metric == "busy" else self.device_ns if metric == "sum" else self.span_ns


class Kernel(Struct, gc=False):
    """A kernel, copy or fill, over the complete rounds, or over all rounds if none is complete.

    `spread_ns` is the standard deviation of its launches, and `round_ns` its time by the number of the round.
    `operators` are the host operators that launched it, the commonest first. `grids` counts its launches by their
    grid, such as `128x1x1`.
    """

    name: str
    count: int
    total_ns: int
    mean_ns: int
    median_ns: int
    min_ns: int
    max_ns: int
    spread_ns: int
    share: float
    round_ns: dict[int, int]
    operators: list[str] = []
    grids: dict[str, int] = {}


class Interval(Struct, frozen=True):
    """When a launch ran, counted from the first launch shown of its round."""

    start_ns: int
    duration_ns: int


class Slot(Struct, frozen=True):
    """One launch of a faulty round, beside the same launch in a sound one.

    `is_unlisted` means that it ran, though neither the benchmark's log nor the sound round has it. If
    `in_doubt`, its fault is not proven.
    """

    position: int
    kernel: str | None
    fault: Fault | None
    recorded: Interval | None
    sound: Interval | None
    is_unlisted: bool = False
    in_doubt: bool = False


class Excerpt(Struct, frozen=True):
    """The launches around a benchmark's first difference."""

    round: int
    sound_round: int | None
    slots: list[Slot]


class LeadIn(Struct, frozen=True):
    """Tiny kernels before a session's window. It `is_enough` if a probe saw that they take all the loss."""

    launches: int
    is_enough: bool


class Environment(Struct, frozen=True):
    """Where the traces were recorded, as far as they or a manifest say."""

    gpu: str | None = None
    cuda: str | None = None
    driver: str | None = None
    cupti: str | None = None
    hip: str | None = None
    torch: str | None = None


class Doubt(Struct, frozen=True):
    """The range of a benchmark's time over the readings that no witness rules out. `most_ns` is null if unbounded."""

    least_ns: int | None
    most_ns: int | None


class KindOfWork(Struct, frozen=True):
    """The complete rounds, by number, that did one kind of work. `label` says what sets it apart, if anything does."""

    rounds: list[int]
    time_ns: int
    launches: int
    label: str = ""
    is_phase: bool = False
    """Whether the label is a phase that the trace's marks state, such as `decode`."""

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [counted(self.launches, "launch", "launches"), self.label]))


class Cut(Struct, frozen=True):
    """How files were cut into rounds: at the ranges called `marks`, at flushes, or both.

    `set_apart` has the time that each flush, sleep or barrier would add to a round.
    """

    marks: str | None
    at_flushes: bool
    set_apart: dict[str, int]


class Benchmark(Struct, kw_only=True):
    """One benchmark on one rank. `time_ns` and `mean_ns` are the median and mean of its complete rounds, by `metric`.

    If each round is one list of launches `repeats` times over, `repeat_ns` is the time of one. `operators` is like
    `kernels`, with the time grouped by the host operator that launched it. `elapsed_ns` is how long one call took
    without the profiler, if the recorder measured that. `ignored` has the time a round that `--ignore` left out of
    each kernel.
    """

    name: str
    rank: int | None = None
    status: Status
    witnesses: list[Witness]
    metric: Metric = "busy"
    time_ns: int | None
    mean_ns: int | None = None
    kinds: list[KindOfWork] = []
    repeats: int | None = None
    repeat_ns: int | None = None
    cut: Cut | None = None
    ignored: dict[str, int] = {}
    estimate_ns: int | None = None
    doubt: Doubt | None = None
    published_ns: int | None = None
    elapsed_ns: int | None = None
    tflops: float | None = None
    gb_per_s: float | None = None
    launches: int = 0
    whole_trace: bool = False
    world_size: int | None = None
    params: dict[str, str] = {}
    precision: dict[str, str] = {}
    environment: Environment = Environment()
    rounds: list[Round]
    kernels: list[Kernel]
    operators: list[Kernel] = []
    excerpt: Excerpt | None = None

    @property
    def complete_rounds(self) -> list[Round]:
        return [round_ for round_ in self.rounds if round_.complete]

    def round_times(self, metric: Metric | None = None) -> list[int]:
        """Of the complete rounds, in the benchmark's own metric unless another is given."""
        return [each.time(metric or self.metric) for each in self.complete_rounds]

    def median_in(self, metric: Metric) -> int | None:
        return median(self.round_times(metric))

    def time_table(self, by_operator: bool) -> list[Kernel]:
        """A benchmark that was recorded without operators has only its kernels."""
        return self.operators if by_operator and self.operators else self.kernels

    @property
    def beyond_kernels(self) -> tuple[str, int]:
        """What `time_ns` has beyond its kernels' times, and by what name: idle time adds, and overlap takes away."""
        rest = (self.time_ns or 0) - sum(self.kernel_times.values())
        return BEYOND_KERNELS.get(self.metric, ""), rest

    @property
    def kernel_times(self) -> dict[str, int]:
        """Each kernel's time in the median round. They add up to its sum. Empty if no round is complete."""
        return self.median_round_times(self.kernels)

    def median_round_times(self, table: list[Kernel]) -> dict[str, int]:
        """The same for the kernels or the operators."""
        ordered = sorted(self.complete_rounds, key=lambda round_: round_.time(self.metric))
        if not ordered:
            return {}
        low, high = ordered[(len(ordered) - 1) // 2].number, ordered[len(ordered) // 2].number
        doubled = accumulate((each.round_ns.get(low, 0) + each.round_ns.get(high, 0) for each in table), initial=1)
        # Halving the running total, and not each part, keeps the sum exact.
        return {each.name: b // 2 - a // 2 for each, (a, b) in zip(table, pairwise(doubled), strict=True)}


class Finding(Struct, kw_only=True):
    """One kind of trouble in one benchmark, or in the inputs if `benchmark` is null.

    `witnesses` established it, and `compared_rounds` are the other rounds that they relied on. If `in_doubt`, none of
    them proves it. `advice` is the end of the message: the likely cause and what to do, which findings can share.
    """

    kind: Kind
    cause: Cause | None = None
    severity: Severity
    benchmark: str | None = None
    rank: int | None = None
    rounds: list[int] = []
    kernel: str | None = None
    kernels: list[str] = []
    in_doubt: bool = False
    witnesses: list[Witness] = []
    compared_rounds: list[int] = []
    message: str
    advice: str = ""


class TraceFile(Struct, gc=False):
    """Every device event of a file, in a round or not."""

    path: str
    device_events: int
    device_ns: int


class SkippedFile(Struct, frozen=True):
    """A file among the inputs that played no part."""

    path: str
    reason: str


class Report(Struct, kw_only=True):
    """The result of `tracepipe analyze`.

    `recorded_at` is when the last trace was recorded, if the traces say. `label` is the user's name for the run.
    """

    schema_version: Literal[2]
    recorded_at: datetime | None = None
    label: str | None = None
    inputs: list[str] = []
    options: Options = Options()
    benchmarks: list[Benchmark]
    finding_list: list[Finding] = field(name="findings")
    traces: list[TraceFile]
    skipped: list[SkippedFile] = []

    @property
    def severity(self) -> Severity | None:
        """That of the worst finding, which comes first."""
        return self.finding_list[0].severity if self.finding_list else None

    @property
    def ok(self) -> bool:
        """Whether no finding is an error."""
        return self.severity != "error"

    @property
    def rounds(self) -> "pl.DataFrame":
        """A row for each round of each benchmark."""
        return self._frame_by_benchmark(Round, "rounds")

    @property
    def kernels(self) -> "pl.DataFrame":
        """A row for each kernel of each benchmark."""
        return self._frame_by_benchmark(Kernel, "kernels")

    @property
    def operators(self) -> "pl.DataFrame":
        """A row for each host operator of each benchmark that launched work."""
        return self._frame_by_benchmark(Kernel, "operators").drop("operators")

    @property
    def findings(self) -> "pl.DataFrame":
        """A row for each finding."""
        from tracepipe.frames import frame

        return frame(Finding, self.finding_list)

    def _frame_by_benchmark(self, row_type: type[Struct], attribute: str) -> "pl.DataFrame":
        from tracepipe.frames import grouped_frame

        return grouped_frame(
            row_type, [((each.name, each.rank, each.status), getattr(each, attribute)) for each in self.benchmarks]
        )
