"""`tracepipe analyze`."""

from typing import Annotated

from typer import Argument, Option

from tracepipe.commands import options
from tracepipe.commands.console import finish, working


def analyze(
    paths: Annotated[list[str], Argument(metavar="PATH", help="Folders, traces, archives or URLs.")],
    logs: options.Logs = None,
    expect: options.Expect = None,
    log_pattern: options.LogPattern = None,
    round_marker: options.RoundMarker = None,
    ignore: options.Ignore = None,
    metric: options.Metric = "busy",
    whole_files: options.WholeFiles = False,
    format_: options.Format = "text",
    group_by: options.GroupBy = "kernel",
    label: options.Label = None,
    out: options.Out = None,
    bundle: Annotated[
        str | None, Option(metavar="ZIP", help="Also write a zip of reports and evidence for a public ticket.")
    ] = None,
    fail_on: options.Gate = "error",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Check traces for lost and extra kernels, and give the true time.

    The exit code is 0 if no error was found, 1 if there is one, and 2 if the usage is wrong or no trace was found.
    """
    with working() as progress:
        from tracepipe import api

        report = api.analyze(
            paths,
            logs=logs or (),
            expect=expect,
            log_pattern=log_pattern,
            round_marker=round_marker,
            ignore=ignore or (),
            metric=metric,
            whole_files=whole_files,
            label=label,
            out=out,
            bundle=bundle,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    finish(report, format_, fail_on, group_by)
