"""Gives each benchmark, run and rank a folder of its own, without any communication between the ranks."""

import re
import shutil
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from uuid import uuid4

from tracepipe.catalogue.file_names import parse_folder
from tracepipe.errors import TracepipeError
from tracepipe.recording.storage.ranks import Rank

_LONGEST_NAME = 100


def prepare_output(out: Path) -> Path:
    """Creates the folder and returns its absolute path, which stays valid if the benchmark changes directory."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TracepipeError(f"cannot record into {out}: {error.strerror}") from None
    return out.absolute()


def folder_name(name: str) -> str:
    """Returns a name that is safe on any file system and in a CI artifact. A hash keeps a changed name unique."""
    safe = re.sub(r"[^A-Za-z0-9.=-]+", "_", name)[-_LONGEST_NAME:].strip("_.-")
    reads_as_round_or_rank = parse_folder(safe)[0] != safe
    return safe if safe == name and not reads_as_round_or_rank else f"{safe}-{_digest(name)}".lstrip("-")


def claim_folder(out: Path, name: str, rank: Rank | None) -> tuple[Path, int]:
    """Creates an empty folder, and returns it with the number of the run that it belongs to."""
    for run in count(1):
        folder = out / (folder_name(name) + f"@run{run}" * (run > 1))
        if rank:
            if not _join(folder, rank.job):
                continue
            folder /= f"rank{rank.number}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder, run
    raise AssertionError("count() never ends")


def _join(folder: Path, job: str) -> bool:
    """Whether the folder belongs to this job. The first rank creates it, with the job's mark, in one atomic step."""
    mark = f".job-{_digest(job)}"
    if not folder.exists():
        draft = folder.with_name(f".{uuid4().hex}")
        (draft / mark).mkdir(parents=True)
        try:
            draft.rename(folder)
        except OSError:  # another process was first
            shutil.rmtree(draft)
    return (folder / mark).exists()


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:8]
