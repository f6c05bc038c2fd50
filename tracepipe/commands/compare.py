"""`tracepipe compare`."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from tracepipe.commands import options
from tracepipe.commands.console import finish, working
from tracepipe.errors import TracepipeError

if TYPE_CHECKING:
    from tracepipe.api import Reading


def compare(
    base: Annotated[str, Argument(metavar="BASE", help="A folder, archive, URL or saved report.json.")],
    new: Annotated[str | None, Argument(metavar="NEW", help="The same, of the run to judge.")] = None,
    by: Annotated[
        str | None, Option(metavar="PARAM", help="Set one run's variants side by side: a pytest parameter, or 'test'.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="VALUE", help="With --by, the value that ratios refer to. Default: the first.")
    ] = None,
    threshold: Annotated[str, Option(metavar="PERCENT", help="The least change of the median that counts.")] = "2%",
    logs: options.Logs = None,
    expect: options.Expect = None,
    log_pattern: options.LogPattern = None,
    round_marker: options.RoundMarker = None,
    ignore: options.Ignore = None,
    metric: options.Metric = "busy",
    whole_files: options.WholeFiles = False,
    format_: Annotated[Literal["text", "json", "markdown"], Option("--format", help="What to print.")] = "text",
    fail_on: options.Gate = "error",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Say whether a change of time is real, and which kernels made it.

    Exit code 1: a benchmark is slower, or NEW has an error.
    """
    if (new is None) == (by is None) or (baseline is not None and by is None):
        raise TracepipeError("compare takes either BASE NEW, or DIR --by PARAM [--baseline VALUE]")
    percent = _percent(threshold)
    with working() as progress:
        from tracepipe import api

        reading: Reading = {
            "logs": logs or (),
            "expect": expect,
            "log_pattern": log_pattern,
            "round_marker": round_marker,
            "ignore": ignore or (),
            "metric": metric,
            "whole_files": whole_files,
            "jobs": jobs,
            "scheduler": scheduler,
            "progress": progress,
        }
        result = (
            api.compare_variants(base, by or "", baseline=baseline, threshold=percent, **reading)
            if new is None
            else api.compare(base, new, threshold=percent, **reading)
        )
    finish(result, format_, fail_on)


def _percent(text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise TracepipeError(f"--threshold {text!r} is no percentage, such as 2%") from None
