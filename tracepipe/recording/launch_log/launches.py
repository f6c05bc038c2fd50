"""The launch log: what executors say that they launched while a round was open."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from tracepipe.errors import TracepipeError
from tracepipe.logs.json_lines import Launch
from tracepipe.logs.listing import WILDCARD
from tracepipe.recording.launch_log.triton_launches import watch_triton
from tracepipe.recording.profiler.devices import is_capturing

_open_logs: list[list[Launch]] = []


def log_launch(name: str, grid: Sequence[int] | None = None) -> None:
    """Says that the kernel `name` is being launched. Does nothing outside a round, or while a graph is captured.

    The name may be mangled, demangled, or just the function's name. `"*"` says that unlogged kernels may run too.
    """
    # torch.compile folds the first test away, so a call in compiled code breaks no graph.
    if torch.compiler.is_compiling() or not _open_logs:
        return
    if not isinstance(name, str) or not name.strip():
        raise TracepipeError(f"log_launch needs the kernel's name, not {name!r}")
    for log in _open_logs:
        _add(log, name, grid)


@contextmanager
def collect_launches() -> Iterator[list[Launch]]:
    """Yields a list of the launches that are logged in this block. It is complete only once the block has ended."""
    launches: list[Launch] = []
    from_triton: list[Launch] = []
    _open_logs.append(launches)
    try:
        with watch_triton(lambda name, grid: _add(from_triton, name, grid)):
            yield launches
    finally:
        _open_logs.pop()
    logged_by_hand = {launch.name for launch in launches}
    if others := [launch for launch in from_triton if launch.name not in logged_by_hand]:
        launches += [*others, Launch(WILDCARD)]


def _add(log: list[Launch], name: str, grid: Sequence[int] | None) -> None:
    """Logs a launch, unless nothing runs because its grid is empty or a graph is being captured."""
    dimensions = None if grid is None else tuple(map(int, grid))
    if all(size > 0 for size in dimensions or ()) and not is_capturing():
        log.append(Launch(name, grid=dimensions))
