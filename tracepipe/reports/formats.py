"""The outputs. A new one is a file beside this, and a row here."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

import msgspec

from tracepipe.errors import TracepipeError
from tracepipe.model import Report
from tracepipe.reports import terminal
from tracepipe.reports.outline import Result as Result


class Format(NamedTuple):
    """`renderer` is imported on use. `mark` stands near the start of the output, and shows a file to be ours."""

    file_name: str
    renderer: str
    mark: str
    is_for_comparisons: bool = False


FORMATS = {
    "json": Format("report.json", "formats:as_json", '"schema_version"', is_for_comparisons=True),
    "markdown": Format("report.md", "markdown:render", "<!-- tracepipe -->", is_for_comparisons=True),
    "html": Format("report.html", "html:render", 'content="tracepipe"'),
    "junit": Format("junit.xml", "junit:render", '<testsuites name="tracepipe"'),
    "rounds-csv": Format("rounds.csv", "csv:render_rounds", "benchmark,rank,number,"),
    "kernels-csv": Format("kernels.csv", "csv:render_kernels", "benchmark,rank,name,"),
}


def render(
    result: Result, format: str = "text", *, width: int = 80, color: bool = False, group_by: str = "kernel"
) -> str:
    """A report or a comparison, as `--format` prints it. JSON and HTML have the time by kernel and by operator."""
    if group_by not in ("kernel", "operator"):
        raise TracepipeError(f"--group-by {group_by!r} is neither kernel nor operator")
    if group_by == "operator" and isinstance(result, Report) and format not in ("json", "html"):
        result = _by_operator(result)
    if format == "text":
        return terminal.render(result, width, color)
    choices = [name for name, each in FORMATS.items() if each.is_for_comparisons or isinstance(result, Report)]
    if format not in choices:
        raise TracepipeError(f"the format {format!r} is none of text, {', '.join(choices)}")
    renderer: Callable[[Result], str] = resolve_name(f"tracepipe.reports.{FORMATS[format].renderer}")
    return renderer(result)


def _by_operator(report: Report) -> Report:
    """A benchmark that was recorded without operators keeps its kernels."""
    benchmarks = [msgspec.structs.replace(each, kernels=each.operators or each.kernels) for each in report.benchmarks]
    return msgspec.structs.replace(report, benchmarks=benchmarks)


def as_json(result: Result) -> str:
    return msgspec.json.encode(result).decode() + "\n"
