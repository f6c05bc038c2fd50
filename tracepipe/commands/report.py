"""`tracepipe report`."""

from typing import Annotated

from typer import Argument

from tracepipe.commands import options
from tracepipe.commands.console import finish


def report(
    path: Annotated[str, Argument(metavar="REPORT", help="A report.json that analyze wrote.")],
    format_: options.Format = "text",
    group_by: options.GroupBy = "kernel",
    out: options.Out = None,
    fail_on: options.Gate = "never",
) -> None:
    """Render a saved report again, without the traces."""
    from tracepipe.reports.folder import ReportFolder
    from tracepipe.saved import load_report

    saved = load_report(path)
    if out is not None:
        ReportFolder(out, inputs=[path]).write(saved)
    finish(saved, format_, fail_on, group_by)
