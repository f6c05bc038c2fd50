"""Joins the rows of all runs into one polars table, and finds the changes and losses of each series in it."""

from collections.abc import Iterator, Sequence

import polars as pl
from msgspec import Struct, structs

from tracepipe.comparing.identities import common_identities
from tracepipe.comparing.launches import RunSummary
from tracepipe.tracking.model import TROUBLED, Loss, Series, Step
from tracepipe.tracking.points import Points
from tracepipe.tracking.steps import find_steps

_KEY = ["name", "rank", "kind"]
_SCHEMA = pl.Schema(
    {"own_name": pl.String, "own_rank": pl.Int64, "kind": pl.String}
    | {"status": pl.String, "in_doubt": pl.Boolean, "lost": pl.String}
    | dict.fromkeys(RunSummary._fields, pl.Int64)
)
_CLEAN_RUNS = 10
"""Losses come and go, so it takes this many runs without one to end a stretch of them."""


class Followed(Struct):
    """A series, and its name and rank in each of the runs that explain its changes."""

    series: Series
    own_names: dict[int, tuple[str, int | None]]


def as_frame(points: Points) -> pl.DataFrame:
    return pl.DataFrame(points.rows, _SCHEMA, orient="row")


def follow(frames: Sequence[pl.DataFrame], may_be_lone: bool) -> Iterator[Followed]:
    """Yields each series, given a frame for each run in order. The changes have no explanation yet."""
    own = [frame.select("own_name", "own_rank").rows() for frame in frames]
    table = pl.concat(
        frame.with_columns(
            run=position,
            name=pl.Series([name for name, _ in identities], dtype=pl.String),
            rank=pl.Series([rank for _, rank in identities], dtype=pl.Int64),
        )
        for position, (frame, identities) in enumerate(zip(frames, common_identities(own, may_be_lone), strict=True))
    )
    del own
    for _, points in table.group_by(_KEY, maintain_order=True):
        yield _followed(points, len(frames))


def _followed(points: pl.DataFrame, runs: int) -> Followed:
    name, rank, kind = points.select(_KEY).row(0)
    positions, times, statuses = (points[column].to_list() for column in ("run", "time_ns", "status"))
    series = Series(name, rank, kind, [None] * runs, [None] * runs, [], None, _losses(points))
    for position, time, status in zip(positions, times, statuses, strict=True):
        series.times_ns[position], series.statuses[position] = time or None, status

    trusted = points.filter((points["time_ns"] > 0) & ~points["in_doubt"])
    places = trusted["run"].to_list()
    steps, unconfirmed = find_steps(list(map(RunSummary._make, trusted.select(RunSummary._fields).rows())))
    steps = [_by_position(each, places) for each in steps]
    ends = [*(each.run for each in steps[1:]), runs]
    series.changes = [each for each, end in zip(steps, ends, strict=False) if _is_vouched_for(each, end, series)]
    if unconfirmed and places[-1] == runs - 1:
        last = _by_position(unconfirmed, places)
        series.unconfirmed = last if _is_vouched_for(last, runs, series) else None

    compared = {run for each in [*series.changes, series.unconfirmed] if each for run in each.compared}
    rows = points.filter(points["run"].is_in(compared)).select("run", "own_name", "own_rank").rows() if compared else ()
    return Followed(series, {run: (own_name, own_rank) for run, own_name, own_rank in rows})


def _by_position(step: Step, places: list[int]) -> Step:
    old, new = step.compared
    return structs.replace(step, run=places[step.run], compared=(places[old], places[new]))


def _is_vouched_for(step: Step, end: int, series: Series) -> bool:
    """Whether a change can be trusted. A speed-up needs a run without a fault, as a faulty one may hide more losses."""
    return step.ratio > 1 or any(each not in (None, *TROUBLED) for each in series.statuses[step.run : end])


def _losses(points: pl.DataFrame) -> list[Loss]:
    losses: list[Loss] = []
    for run, kernel in zip(points["run"], points["lost"], strict=True) if points["lost"].count() else ():
        if kernel is None:
            continue
        if not losses or run - losses[-1].last_run > _CLEAN_RUNS:
            losses.append(Loss(run, run, 0, kernel or None))
        losses[-1].last_run = run
        losses[-1].runs += 1
    return losses
