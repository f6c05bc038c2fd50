"""The frames of rounds and of kernels, as CSV that a spreadsheet takes for data."""

import polars as pl
from msgspec import structs

from tracepipe.model import Report
from tracepipe.prose import printable
from tracepipe.reports.view import View

_FORMULA_STARTS = ("=", "+", "-", "@")


def render_rounds(report: Report, view: View) -> str:
    return _csv(report.rounds)


def render_kernels(report: Report, view: View) -> str:
    benchmarks = [structs.replace(each, kernels=each.time_table(view.by_operator)) for each in report.benchmarks]
    kernels = structs.replace(report, benchmarks=benchmarks).kernels
    return _csv(kernels.with_columns(pl.col("operators").list.join("; ")))


def _csv(frame: pl.DataFrame) -> str:
    texts = [column for column in frame if column.dtype == pl.String]
    return frame.with_columns(
        each.replace({text: _inert(text) for text in each.unique()}) for each in texts
    ).write_csv()


def _inert(text: str) -> str:
    return "'" * text.lstrip(" ").startswith(_FORMULA_STARTS) + printable(text)
