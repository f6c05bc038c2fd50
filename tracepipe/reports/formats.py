"""The table of output formats. To add one, write its renderer in this package and add a row to `FORMATS`.

The command line reads this table to show its help, so renderers are only imported when they are used.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from tracepipe.errors import TracepipeError
from tracepipe.reports.view import View

if TYPE_CHECKING:
    from tracepipe.reports.outline import Result

_ALL = ("Report", "Comparison", "Variants", "History")


class Format(NamedTuple):
    """An output format. `results` names the types of result that it can show.

    `--out` writes each format that has a `file_name`. It replaces an existing file only if `mark`, a text that
    tracepipe always writes, is near that file's start.
    """

    renderer: str
    results: tuple[str, ...] = ("Report",)
    file_name: str = ""
    mark: str = ""


FORMATS = {
    "text": Format("terminal:render", _ALL),
    "json": Format("json:render", _ALL, "report.json", '"schema_version"'),
    "markdown": Format("markdown:render", _ALL, "report.md", "<!-- tracepipe -->"),
    "html": Format("html:render", ("Report", "History"), "report.html", 'content="tracepipe"'),
    "junit": Format("junit:render", file_name="junit.xml", mark='<testsuites name="tracepipe"'),
    "rounds-csv": Format("csv:render_rounds", file_name="rounds.csv", mark="benchmark,rank,number,"),
    "kernels-csv": Format("csv:render_kernels", file_name="kernels.csv", mark="benchmark,rank,name,"),
    "github-action-benchmark": Format("dashboards:render_github"),
    "bencher": Format("dashboards:render_bencher"),
}
FILE_FORMATS = {name: each for name, each in FORMATS.items() if each.file_name}


def formats_of(result_type: str) -> list[str]:
    return [name for name, each in FORMATS.items() if result_type in each.results]


def check_format(name: str, result_type: str) -> None:
    if name not in formats_of(result_type):
        raise TracepipeError(f"--format {name!r} is none of {', '.join(formats_of(result_type))}")


def render(
    result: "Result", format: str = "text", *, width: int = 80, color: bool = False, group_by: str = "kernel"
) -> str:
    """A result, as `--format` prints it. JSON and HTML have the time both by kernel and by operator."""
    check_format(format, type(result).__name__)
    if group_by not in ("kernel", "operator"):
        raise TracepipeError(f"--group-by {group_by!r} is neither kernel nor operator")
    renderer: Callable[[Result, View], str] = resolve_name(f"tracepipe.reports.{FORMATS[format].renderer}")
    return renderer(result, View(width, color, by_operator=group_by == "operator"))
