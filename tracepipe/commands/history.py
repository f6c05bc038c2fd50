"""`tracepipe history`."""

from typing import Annotated

from typer import Argument, Option

from tracepipe.commands import options
from tracepipe.commands.console import finish, working


def history(
    runs: Annotated[list[str], Argument(metavar="RUN", help="Saved reports, folders, archives or URLs.")],
    recent: Annotated[int, Option(metavar="N", help="How many of the last runs count as recent.")] = 10,
    logs: options.Logs = None,
    expect: options.Expect = None,
    log_pattern: options.LogPattern = None,
    round_marker: options.RoundMarker = None,
    ignore: options.Ignore = None,
    metric: options.Metric = "busy",
    whole_files: options.WholeFiles = False,
    format_: options.HistoryFormat = "text",
    fail_on: options.Gate = "never",
    jobs: options.Jobs = None,
) -> None:
    """Find the runs at which each benchmark's time changed, and say why.

    With --fail-on error, exit code 1 means that a benchmark became slower recently, and still is.
    """
    with working() as progress:
        from tracepipe import api

        result = api.history(
            runs,
            recent=recent,
            logs=logs or (),
            expect=expect,
            log_pattern=log_pattern,
            round_marker=round_marker,
            ignore=ignore or (),
            metric=metric,
            whole_files=whole_files,
            jobs=jobs,
            progress=progress,
        )
    finish(result, format_, fail_on)
