"""Finds this process's rank, and the job that it belongs to."""

import os
from typing import NamedTuple


class Rank(NamedTuple):
    """`job` is the same on all ranks that were launched together, and differs between launches where that is known."""

    number: int
    world_size: int | None
    job: str


class _Launcher(NamedTuple):
    rank: str
    world_size: str
    job: tuple[str, ...]


# Innermost first: torchrun often runs under srun, and then Slurm's rank is only that of the node.
_LAUNCHERS = (
    _Launcher("RANK", "WORLD_SIZE", ("TORCHELASTIC_RUN_ID", "MASTER_PORT", "SLURM_JOB_ID")),
    _Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", ("PMIX_NAMESPACE",)),
    _Launcher("PMI_RANK", "PMI_SIZE", ("PMI_JOBID", "SLURM_JOB_ID")),
    _Launcher("SLURM_PROCID", "SLURM_NTASKS", ("SLURM_JOB_ID", "SLURM_STEP_ID")),
)
_FIRST_SPECIAL_STEP = 0xFFFFFFF0
"""Slurm numbers its batch, external and interactive steps from here."""


def current_rank() -> Rank | None:
    """Returns the rank from torch.distributed, or else from the launcher's environment variables."""
    import torch.distributed as distributed

    launcher = next(filter(_has_launched, _LAUNCHERS), _LAUNCHERS[0])
    number, world_size = _number(launcher.rank), _number(launcher.world_size)
    if distributed.is_available() and distributed.is_initialized():
        number, world_size = distributed.get_rank(), distributed.get_world_size()
    return None if number is None else Rank(number, world_size, repr([world_size, *map(os.getenv, launcher.job)]))


def _has_launched(launcher: _Launcher) -> bool:
    """Whether this launcher started the process. The shell of sbatch or salloc also has rank 0, but does not count."""
    rank, step = _number(launcher.rank), _number("SLURM_STEP_ID")
    if launcher.rank == "SLURM_PROCID" and rank == 0:
        return step is not None and step < _FIRST_SPECIAL_STEP
    return rank is not None


def _number(variable: str) -> int | None:
    value = os.getenv(variable, "")
    return int(value) if value.isdecimal() else None
