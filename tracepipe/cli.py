"""The `tracepipe` command. Here alone does a failure become a message and an exit code."""

import sys
from typing import Annotated

import typer

from tracepipe.commands.analyze import analyze
from tracepipe.commands.compare import compare
from tracepipe.commands.history import history
from tracepipe.commands.record import record
from tracepipe.commands.report import report
from tracepipe.errors import TracepipeError
from tracepipe.prose import printable

WRONG_USAGE = 2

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
    """Finds the kernels that torch.profiler lost, and the true time of a GPU benchmark."""


def main() -> None:
    try:
        code = app(standalone_mode=False, prog_name="tracepipe")
    except TracepipeError as error:
        code = _refuse(str(error))
    except typer.TyperException as error:
        code = _refuse(error.format_message())
    sys.exit(code)


def _refuse(message: str) -> int:
    print(f"tracepipe: {printable(message)}" if sys.argv[1:] else message, file=sys.stderr)
    return WRONG_USAGE
