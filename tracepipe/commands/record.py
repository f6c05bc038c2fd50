"""`tracepipe record`."""

from pathlib import Path
from typing import Annotated

import typer

from tracepipe.commands.signals import treat_hangup_as_termination


def record(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Such as: python bench.py")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write the traces to.")],
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="End the script, and save its stacks, if one phase of a round takes this long."
        ),
    ] = None,
    lead_in: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Launch N tiny kernels before each profiler session, for the profiler to lose in place of yours. "
            "0 turns this off. Default: 64 more than it is measured to lose.",
        ),
    ] = None,
) -> None:
    """Run a Python script, and save a trace of each of its torch.profiler sessions."""
    from tracepipe.recording.scripts.supervisor import run_recorded
    from tracepipe.recording.settings import Settings

    treat_hangup_as_termination()  # the supervisor passes SIGTERM on to the script
    code, summary = run_recorded(command, out, Settings(timeout, lead_in))
    typer.echo(summary, err=True)
    raise typer.Exit(code)
