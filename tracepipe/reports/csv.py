"""The tables of rounds and of kernels as CSV."""

import polars as pl
from msgspec import structs

from tracepipe.model import Report
from tracepipe.names import kernel_label
from tracepipe.prose import printable
from tracepipe.reports.view import View

_FORMULA_STARTS = ("=", "+", "-", "@")


def render_rounds(report: Report, view: View) -> str:
    return _csv(report.rounds)


def render_kernels(report: Report, view: View) -> str:
    benchmarks = [structs.replace(each, kernels=each.time_table(view.by_operator)) for each in report.benchmarks]
    kernels = structs.replace(report, benchmarks=benchmarks).kernels
    labels = {kernel.name: kernel_label(kernel.name) for each in report.benchmarks for kernel in each.kernels}
    return _csv(kernels.with_columns(pl.col("operators").list.join("; "), label=pl.col("name").replace(labels)))


def _csv(frame: pl.DataFrame) -> str:
    texts = [column for column in frame if column.dtype == pl.String]
    return frame.with_columns(
        each.replace({text: _escaped(text) for text in each.unique()}) for each in texts
    ).write_csv()


def _escaped(text: str) -> str:
    """A leading quote stops a spreadsheet from running a name as a formula."""
    return "'" * text.lstrip(" ").startswith(_FORMULA_STARTS) + printable(text)
