"""The options that several commands share."""

from typing import Annotated, Any, Literal

from typer import Option

from tracepipe.prose import listed
from tracepipe.reports.formats import check_format, formats_of

FailOn = Literal["error", "warning", "never"]

Logs = Annotated[
    list[str] | None, Option("--log", metavar="FILE", help="An executor log that lies elsewhere. May be repeated.")
]
Expect = Annotated[str | None, Option(metavar="FILE", help="The launches of one round, a kernel name a line.")]
LogPattern = Annotated[
    str | None, Option(metavar="REGEX", help="A launch in a print of your own; its first group is the kernel.")
]
RoundMarker = Annotated[
    str | None, Option(metavar="REGEX", help="The host ranges that are rounds, in place of the known marks.")
]
Ignore = Annotated[
    list[str] | None, Option(metavar="REGEX", help="Kernels that add no time, such as an L2 flush. May be repeated.")
]
Metric = Annotated[
    Literal["busy", "sum", "span"],
    Option(help="A round's time: how long the device worked, the sum of its kernels, or first start to last end."),
]
WholeFiles = Annotated[bool, Option("--whole-files", help="Keep each file as one round: cut at no mark and no flush.")]
GroupBy = Annotated[Literal["kernel", "operator"], Option(help="What the printed tables split the time by.")]
Jobs = Annotated[int | None, Option(metavar="N", help="The most processes to use. Default: the usable CPUs.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
Out = Annotated[str | None, Option(metavar="DIR", help="Also write JSON, Markdown, HTML, JUnit and CSV reports here.")]
Label = Annotated[str | None, Option(metavar="TEXT", help="The run's name in a history, such as a commit.")]
Gate = Annotated[FailOn, Option(help="The mildest finding that gives exit code 1.")]


def _format_option(result: str) -> Any:
    """It is checked as the command line is read, and so before the slow work."""

    def checked(name: str) -> str:
        check_format(name, result)
        return name

    choices = formats_of(result)
    return Option("--format", metavar="FORMAT", callback=checked, help=f"One of {listed(choices, len(choices))}.")


Format = Annotated[str, _format_option("Report")]
ComparisonFormat = Annotated[str, _format_option("Comparison")]
HistoryFormat = Annotated[str, _format_option("History")]
