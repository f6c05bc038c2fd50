"""Shows a command's progress, prints its result and sets its exit code."""

import gc
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from tracepipe.commands.options import FailOn
from tracepipe.reports.formats import render

if TYPE_CHECKING:
    from tracepipe.reports.outline import Result

_BAR_DELAY_SECONDS = 0.5
_WIDEST = 120


@contextmanager
def working() -> Iterator[Callable[[int, int], None]]:
    """Tunes the process for analysis, and yields a progress callback. On a terminal, slow work shows a bar."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # workers cannot be forked safely once numpy has started threads
    gc.disable()
    start = monotonic()
    bar: Any = None
    with ExitStack() as cleanup:

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if sys.stderr.isatty() and monotonic() - start > _BAR_DELAY_SECONDS:
                bar = bar or cleanup.enter_context(_bar())
                bar.update(0, completed=done, total=total, refresh=True)

        yield advance
    gc.freeze()  # skips the garbage collection that Python runs on exit


def finish(result: "Result", format_: str, fail_on: FailOn, group_by: str = "kernel") -> NoReturn:
    """Prints the result, and exits with 1 if its severity reaches `fail_on`."""
    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = render(
        result, format_, width=min(shutil.get_terminal_size().columns, _WIDEST), color=color, group_by=group_by
    )
    sys.stdout.buffer.write(text.encode())
    failing = {"error": ["error"], "warning": ["error", "warning"], "never": []}[fail_on]
    raise typer.Exit(int(result.severity in failing))


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
    bar.add_task("Reading traces")
    return bar
