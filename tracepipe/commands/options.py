"""The options that several commands share."""

from typing import Annotated, Any, Literal

from typer import Option

from tracepipe.prose import listed
from tracepipe.reports.formats import check_format, formats_of

FailOn = Literal["error", "warning", "never"]

Logs = Annotated[
    list[str] | None,
    Option("--log", metavar="FILE", help="An executor's log that is not among the inputs. May be repeated."),
]
Expect = Annotated[
    str | None, Option(metavar="FILE", help="The kernels that each round must launch, one name on each line.")
]
LogPattern = Annotated[
    str | None, Option(metavar="REGEX", help="Matches a launch in your own log. Its first group is the kernel.")
]
RoundMarker = Annotated[
    str | None, Option(metavar="REGEX", help="Matches the names of the ranges that mark rounds in a trace.")
]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="REGEX", help="Leave matching kernels, such as an L2 flush, out of the time. May be repeated."),
]
Metric = Annotated[
    Literal["busy", "sum", "span"],
    Option(
        help="How to time a round: how long the device worked (busy), the kernels' durations added up (sum), "
        "or from the first start to the last end (span)."
    ),
]
WholeFiles = Annotated[
    bool, Option("--whole-files", help="Treat each file as one round, even if it has marked ranges or a timing loop.")
]
GroupBy = Annotated[Literal["kernel", "operator"], Option(help="List the time by kernel or by host operator.")]
Jobs = Annotated[int | None, Option(metavar="N", help="The most processes to use. Default: the usable CPUs.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
Out = Annotated[str | None, Option(metavar="DIR", help="Also write JSON, Markdown, HTML, JUnit and CSV reports here.")]
Label = Annotated[str | None, Option(metavar="TEXT", help="The run's name in a history, such as a commit.")]
Gate = Annotated[FailOn, Option(help="The lowest severity that gives exit code 1.")]


def _format_option(result: str) -> Any:
    """Returns a --format option that is checked while the command line is parsed, before any slow work."""

    def checked(name: str) -> str:
        check_format(name, result)
        return name

    choices = formats_of(result)
    return Option("--format", metavar="FORMAT", callback=checked, help=f"One of {listed(choices, len(choices))}.")


Format = Annotated[str, _format_option("Report")]
ComparisonFormat = Annotated[str, _format_option("Comparison")]
HistoryFormat = Annotated[str, _format_option("History")]
