"""`tracepipe compare`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tracepipe.commands import options
from tracepipe.commands.console import finish, working
from tracepipe.errors import TracepipeError

if TYPE_CHECKING:
    from tracepipe.api import Reading


def compare(
    paths: Annotated[
        list[str],
        Argument(metavar="BASE... NEW", help="Folders, archives, URLs or saved reports. All but the last are BASE."),
    ],
    more_new: Annotated[
        list[str] | None, Option("--new", metavar="PATH", help="Another run of NEW. May be repeated.")
    ] = None,
    by: Annotated[
        str | None,
        Option(
            metavar="PARAM",
            help="Compare the variants within one run, by a pytest parameter or by 'test' for the test's name.",
        ),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="VALUE", help="With --by, the value to compare the others with. Default: the first.")
    ] = None,
    threshold: Annotated[
        list[str] | None,
        Option(
            metavar="[PATTERN=]PERCENT",
            help="The smallest change that counts, for all benchmarks or for those whose name matches PATTERN. "
            "May be repeated. Default: it depends on the noise between runs, and is 2% with --by.",
        ),
    ] = None,
    logs: options.Logs = None,
    expect: options.Expect = None,
    log_pattern: options.LogPattern = None,
    round_marker: options.RoundMarker = None,
    ignore: options.Ignore = None,
    metric: options.Metric = "busy",
    whole_files: options.WholeFiles = False,
    format_: options.ComparisonFormat = "text",
    fail_on: options.Gate = "error",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Say whether each benchmark became slower or faster, and which kernels caused that.

    The exit code is 1 if a benchmark is slower, NEW has an error, or nothing could be compared.
    """
    compares_runs = by is None and baseline is None and len(paths) > 1
    compares_variants = by is not None and len(paths) == 1 and not more_new
    if not (compares_runs or compares_variants):
        raise TracepipeError("compare takes either BASE... NEW, or DIR --by PARAM [--baseline VALUE]")
    percents = dict(map(_threshold, threshold or ()))
    if compares_variants and percents.keys() - {""}:
        raise TracepipeError("--by takes one --threshold for all benchmarks, and no pattern")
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
            api.compare(paths[:-1], [*(more_new or ()), paths[-1]], threshold=percents, **reading)
            if by is None
            else api.compare_variants(paths[0], by, baseline=baseline, threshold=percents.get("", 2), **reading)
        )
    finish(result, format_, fail_on)


def _threshold(text: str) -> tuple[str, float]:
    pattern, _, percent = text.rpartition("=")
    try:
        return pattern, float(percent.removesuffix("%"))
    except ValueError:
        raise TracepipeError(f"--threshold {text!r} is not a percentage, such as 2% or h2d=25%") from None
