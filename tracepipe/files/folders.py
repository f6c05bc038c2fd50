"""Lists the files under a local folder."""

import os
from collections.abc import Iterator
from pathlib import PurePath

from tracepipe.files.source import Source, describe
from tracepipe.model import SkippedFile

_IGNORED_FOLDERS = frozenset({".git", ".venv", "__MACOSX", "__pycache__", ".pytest_cache", ".ipynb_checkpoints"})


class FolderWalk:
    """Follows links, but reads no folder twice. It lists what it `skipped`, and as `closed` what it cannot open."""

    def __init__(self, top: str) -> None:
        self.skipped: list[SkippedFile] = []
        self.closed: list[SkippedFile] = []
        self._top = top
        self._roots: set[str] = set()
        self._above_roots: set[str] = set()
        self._enter(top)

    def files(self) -> list[Source]:
        """Raises OSError if the top folder itself cannot be read."""
        return list(self._walk(self._top, ""))

    def _walk(self, folder: str, prefix: str) -> Iterator[Source]:
        with os.scandir(folder) as scan:
            entries = list(scan)
        for entry in entries:
            path = prefix + entry.name
            try:
                if entry.is_symlink() and not os.path.exists(entry.path):
                    yield Source(path, entry.path, 0, is_dead_link=True)
                elif entry.is_file():
                    yield Source(path, entry.path, entry.stat().st_size)
                elif not entry.is_dir():
                    self.skipped.append(SkippedFile(path, "not a regular file"))
                elif entry.is_symlink() and not self._enter(entry.path):
                    self.skipped.append(SkippedFile(path, "a link to a folder that is read already"))
                elif entry.name not in _IGNORED_FOLDERS:
                    yield from self._walk(entry.path, path + "/")
            except OSError as error:
                self.closed.append(SkippedFile(path, describe(error)))

    def _enter(self, folder: str) -> bool:
        """Notes that a folder will be read. Gives False if it lies in one that is read already, or holds one."""
        real = os.path.realpath(folder)
        parents = list(map(str, PurePath(real).parents))
        if real in self._roots or real in self._above_roots or not self._roots.isdisjoint(parents):
            return False
        self._roots.add(real)
        self._above_roots.update(parents)
        return True
