"""Writes output files, so that a failure never leaves one half written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tracepipe.errors import TracepipeError
from tracepipe.files.source import describe


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a temporary file, which replaces `path` only if the block succeeds."""
    draft = path.with_name(f".tracepipe-{os.urandom(6).hex()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise TracepipeError(f"cannot write {path}: {describe(error)}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def local_path(path: str, flag: str) -> Path:
    """Checks that an output path is local and does not lie under a file, so that a mistake fails early."""
    if not path or "://" in path:
        raise TracepipeError(f"{flag} takes a local path")
    nearest = next(each for each in Path(path).absolute().parents if os.path.exists(each))
    if not nearest.is_dir():
        raise TracepipeError(f"cannot write {path}: {nearest.name} is not a folder")
    return Path(path)


def is_among(path: Path, inputs: Sequence[str]) -> bool:
    return os.path.exists(path) and any(os.path.exists(each) and path.samefile(each) for each in inputs)
