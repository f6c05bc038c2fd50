"""The commands as one typer application."""

from typing import Annotated

import typer

from tracepipe.commands.analyze import analyze
from tracepipe.commands.compare import compare
from tracepipe.commands.history import history
from tracepipe.commands.record import record
from tracepipe.commands.report import report
from tracepipe.errors import TracepipeError

app = typer.Typer(rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)
app.command()(analyze)
app.command()(compare)
app.command()(history)
app.command()(report)
app.command(context_settings={"allow_interspersed_args": False})(record)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("tracepipe", version("tracepipe"))
        raise typer.Exit


@app.callback()
def _tracepipe(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find the kernels that torch.profiler lost, and the true time of a GPU benchmark."""


def run() -> int:
    """Runs the command line, and returns its exit code."""
    try:
        return int(app(standalone_mode=False, prog_name="tracepipe") or 0)
    except Exception as error:
        # The class of usage errors is click's in older versions of typer, and private in newer ones.
        if hasattr(error, "format_message"):
            raise TracepipeError(error.format_message()) from None
        raise
