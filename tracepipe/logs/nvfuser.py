"""Reads the output of `NVFUSER_DUMP=launch_param,kernel_args`, which has each launch's grid and ids but no name."""

import re
from collections.abc import Iterator

from tracepipe.logs.listing import Grid, Listing, LogFormat
from tracepipe.names import nvfuser_ids

_OUTPUTS = "Outputs:"
_END_OF_OUTPUTS = "Intermediate global buffers:"
_LINE = re.compile(
    r"GridDim\.x = .*GridDim\.z = -?\d+"
    # `Arguments for fusion5:` is printed by another option. It is picked so that the grid before it is not used.
    r"|Arguments for (?:fusion +\d+ +group +\d+|fusion\d+)(?=:)"
    rf"|{_OUTPUTS}|{_END_OF_OUTPUTS}"
    # Releases differ in how they print a tensor's shape.
    r"|shape: \[[\d, ]*\]|sizes=\[[\d, ]*\]|\[[\d, ]*\] \(strides"
)
_NUMBER = re.compile(r"-?\d{1,18}")


def _parse(picked: list[str]) -> list[Listing]:
    entries = list(_entries(picked))
    meanings = {entry: _launch(entry) for entry in set(entries)}
    launches = list(filter(None, map(meanings.__getitem__, entries)))
    return [Listing([name for name, _ in launches], [grid for _, grid in launches])]


def _entries(picked: list[str]) -> Iterator[tuple[str, ...]]:
    """For each header: the line before it, the header, and all that follows up to the next one."""
    starts = [index for index, line in enumerate(picked) if line.startswith("Arguments")]
    for start, stop in zip(starts, [*starts[1:], len(picked)], strict=False):
        yield picked[start - 1] if start else "", *picked[start:stop]


def _launch(entry: tuple[str, ...]) -> tuple[str, Grid] | None:
    before, header, *arguments = entry
    ids = _NUMBER.findall(header)
    if len(ids) != 2 or _writes_nothing(arguments):
        return None
    sizes = _NUMBER.findall(before) if before.startswith("Grid") else []
    return nvfuser_ids(*ids), tuple(max(1, int(size)) for size in sizes)  # -1 is unset, and launches as 1


def _writes_nothing(arguments: list[str]) -> bool:
    """Whether all outputs are empty. nvFuser prints such a launch and then skips it.

    An empty input is not enough, because a sum over it still writes a result.
    """
    if _OUTPUTS not in arguments:
        return False
    shapes = []
    for line in arguments[arguments.index(_OUTPUTS) + 1 :]:
        if "[" not in line:
            break
        shapes.append(_NUMBER.findall(line))
    return bool(shapes) and all("0" in shape for shape in shapes)


NVFUSER = LogFormat("nvFuser dump", "Arguments for fusion", _LINE.findall, _parse)
