"""`tracepipe record`."""

from pathlib import Path
from typing import Annotated

import typer

from tracepipe.commands.signals import treat_hangup_as_termination


def record(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Such as: python bench.py")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the rounds.")],
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="End the script, and save its stacks, when one phase takes this long."),
    ] = None,
    lead_in: Annotated[
        int | None,
        typer.Option(metavar="N", help="Tiny kernels before each session, or 0. Default: as many as it would lose."),
    ] = None,
) -> None:
    """Run a Python script, and save each of its torch.profiler sessions as a round."""
    from tracepipe.recording.scripts.supervisor import run_recorded
    from tracepipe.recording.settings import Settings

    treat_hangup_as_termination()  # which the supervisor passes on to the script
    code, summary = run_recorded(command, out, Settings(timeout, lead_in))
    typer.echo(summary, err=True)
    raise typer.Exit(code)
