"""`NVFUSER_DUMP=launch_param,kernel_args`: each launch's grid and ids, but no name."""

import re

from tracepipe.logs.listing import Grid, Listing, LogFormat
from tracepipe.names import nvfuser_ids

# `Arguments for fusion5:` belongs to another option, and the parameters before it are no launch.
_LINE = re.compile(r"GridDim\.x = .*GridDim\.z = -?\d+|Arguments for (?:fusion +\d+ +group +\d+|fusion\d+)(?=:)")
_NUMBER = re.compile(r"-?\d{1,18}")


def _parse(picked: list[str]) -> list[Listing]:
    meanings = {line: _meaning(line) for line in set(picked)}
    names: list[str] = []
    grids: list[Grid] = []
    grid: Grid = ()
    for meaning in map(meanings.__getitem__, picked):
        if meaning and isinstance(meaning, str):
            names.append(meaning)
            grids.append(grid)
        grid = meaning if isinstance(meaning, tuple) else ()
    return [Listing(names, grids)]


def _meaning(line: str) -> Grid | str:
    numbers = _NUMBER.findall(line)
    if line.startswith("Grid"):
        return tuple(max(1, int(number)) for number in numbers)  # -1 is unset, and launches as 1
    return nvfuser_ids(*numbers) if len(numbers) == 2 else ""


NVFUSER = LogFormat("nvFuser dump", "Arguments for fusion", _LINE.findall, _parse)
