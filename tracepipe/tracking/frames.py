"""A history as polars frames."""

import polars as pl
from msgspec import structs

from tracepipe.frames import frame
from tracepipe.tracking.model import History, Series, Step

_KEYS = pl.Schema({"benchmark": pl.String, "rank": pl.Int64, "kind": pl.String})


def runs_frame(history: History) -> pl.DataFrame:
    schema = {"run": pl.Int64(), "name": pl.String(), "label": pl.String(), "recorded_at": pl.Datetime("us", "UTC")}
    rows = [(position, *structs.astuple(run)) for position, run in enumerate(history.run_list)]
    return pl.DataFrame(rows, schema, orient="row")


def times_frame(history: History) -> pl.DataFrame:
    runs = len(history.run_list)
    points = _keys(history.series).select(pl.all().gather(pl.int_range(pl.len() * runs) // runs))
    points = points.with_columns(
        run=pl.int_range(pl.len()) % runs,
        time_ns=pl.Series([time for each in history.series for time in each.times_ns], dtype=pl.Int64),
        status=pl.Series([status for each in history.series for status in each.statuses], dtype=pl.String),
    )
    return _with_runs(points.drop_nulls("status"), history)


def changes_frame(history: History) -> pl.DataFrame:
    keys = _keys([each for each in history.series for _ in each.changes])
    return _with_runs(keys.hstack(frame(Step, [step for each in history.series for step in each.changes])), history)


def _keys(series: list[Series]) -> pl.DataFrame:
    return pl.DataFrame([(each.name, each.rank, each.kind) for each in series], _KEYS, orient="row")


def _with_runs(rows: pl.DataFrame, history: History) -> pl.DataFrame:
    return rows.join(runs_frame(history).drop("name"), on="run", how="left", maintain_order="left")
