"""The result of `tracepipe history`, as plain typed data. Times are integer nanoseconds.

A run is identified by its position in the history, counting from 0.
"""

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from tracepipe.comparing.model import KernelChange, Pattern
from tracepipe.comparing.noise import SMALL_CHANGE
from tracepipe.model import Severity, SkippedFile, Status
from tracepipe.options import Metric

if TYPE_CHECKING:
    import polars as pl

TROUBLED: tuple[Status, Status] = ("faulty", "doubtful")
"""The statuses of a run that a history marks and counts."""


class Run(Struct):
    """One run of the history. `name` is the end of its path, and `label` is what `analyze --label` called it."""

    name: str
    label: str | None
    recorded_at: datetime | None

    @property
    def title(self) -> str:
        return self.label or self.name


class Step(Struct):
    """A change of time. `run` is the first run at the new level, and each level is the median of its runs.

    `patterns` and `kernels` explain it as `compare` does, from the two runs in `compared`. Only the kernels that
    changed most are listed.
    """

    run: int
    ratio: float
    before_ns: int
    after_ns: int
    launches_changed: bool
    compared: tuple[int, int]
    patterns: list[Pattern] = []
    kernels: list[KernelChange] = []


class Loss(Struct):
    """A stretch of the history in which a benchmark lost kernels. `runs` counts the runs with a loss."""

    first_run: int
    last_run: int
    runs: int
    kernel: str | None


class Series(Struct):
    """One benchmark on one rank, or one `kind` of its work, such as `decode`.

    `times_ns` and `statuses` have an item for each run, which is null if the run lacks it. `unconfirmed` is set if the
    last run stands out, and no second run has yet shown whether that lasts.
    """

    name: str
    rank: int | None
    kind: str
    times_ns: list[int | None]
    statuses: list[Status | None]
    changes: list[Step]
    unconfirmed: Step | None
    losses: list[Loss]

    @property
    def has_just_vanished(self) -> bool:
        """Whether the last run lacks a benchmark that the run before it had."""
        return not self.kind and self.statuses[-1] is None and any(self.statuses[-2:])

    def slowdown_since(self, run: int) -> Step | None:
        """Returns the first slowdown at or after `run` that still lasts in the last run."""
        if not self.changes or self.statuses[-1] is None:
            return None
        now = min(each.after_ns for each in (self.changes[-1], self.unconfirmed) if each)
        slowdowns = (each for each in self.changes if each.run >= run and each.ratio > 1)
        return next((each for each in slowdowns if now / each.before_ns >= 1 + SMALL_CHANGE), None)


class History(Struct, kw_only=True):
    """The result of `tracepipe history RUN...`. The last `recent` runs count as recent."""

    schema_version: Literal[1]
    metric: Metric
    recent: int
    run_list: list[Run] = field(name="runs")
    series: list[Series]
    skipped: list[SkippedFile]

    @property
    def first_recent_run(self) -> int:
        return max(0, len(self.run_list) - self.recent)

    @property
    def severity(self) -> Severity | None:
        """An error if a recent slowdown still lasts, and a warning if one may be unconfirmed or hidden."""
        if any(each.slowdown_since(self.first_recent_run) for each in self.series):
            return "error"
        is_slower = any(each.unconfirmed and each.unconfirmed.ratio > 1 for each in self.series)
        is_troubled = any(each.statuses[-1] in TROUBLED or each.has_just_vanished for each in self.series)
        return "warning" if is_slower or is_troubled or self.skipped or len(self.run_list) == 1 else None

    @property
    def ok(self) -> bool:
        return self.severity != "error"

    @property
    def runs(self) -> "pl.DataFrame":
        """A row for each run."""
        from tracepipe.tracking.frames import runs_frame

        return runs_frame(self)

    @property
    def times(self) -> "pl.DataFrame":
        """A row for each series in each run that has it."""
        from tracepipe.tracking.frames import times_frame

        return times_frame(self)

    @property
    def changes(self) -> "pl.DataFrame":
        """A row for each change of each series."""
        from tracepipe.tracking.frames import changes_frame

        return changes_frame(self)
