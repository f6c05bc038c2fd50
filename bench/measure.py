"""Times whole processes."""

import os
import subprocess
import sys
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

Command = Sequence[str | os.PathLike[str]]

# A process inherits its parent's peak memory, so the command is started by a small go-between.
_GO_BETWEEN = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))
sys.exit(os.waitstatus_to_exitcode(status) not in (0, 1))
"""


class Cost(NamedTuple):
    """`megabytes` is the peak of the largest process."""

    seconds: float
    megabytes: float


def alternating(commands: Sequence[Command], runs: int) -> list[Cost]:
    """The median cost of each command. They take turns, so that a busy moment hits all alike."""
    rounds = [[_run(command) for command in commands] for _ in range(runs)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def _run(command: Command) -> Cost:
    return Cost(*map(float, subprocess.check_output([sys.executable, "-S", "-c", _GO_BETWEEN, *command]).split()))
