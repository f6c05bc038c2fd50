"""The members of zip and tar archives."""

import os
import posixpath
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache

from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.source import CHUNK_BYTES, Source, chunks, describe, open_zip

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.zst")
ARCHIVE_SUFFIXES = (".zip", *TAR_SUFFIXES)

Scratch = Callable[[], str]
"""Gives a temporary folder that lasts as long as the analysis."""


def scratch_folder(cleanup: ExitStack) -> Scratch:
    """The folder is made on first use."""
    return cache(lambda: cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tracepipe-")))


def members(archive: Source, scratch: Scratch) -> list[Source]:
    """An archive's files. A zip that only wraps a tar, as CI services make them, gives the tar's."""
    try:
        if archive.path.lower().endswith(TAR_SUFFIXES):
            return list(_tar_members(archive, scratch()))
        open_zip.cache_clear()  # the file may have been replaced since an earlier analysis
        found = [
            Source(_member_path(info.filename), archive.location, info.compress_size, info.filename)
            for info in open_zip(archive.location, os.getpid()).infolist()
            if not info.is_dir()
        ]
    except Exception as error:
        reason = error if isinstance(error, UnreadableError) else describe(error)
        raise TracepipeError(f"cannot read the archive {archive.path}: {reason}") from error
    if len(found) == 1 and found[0].path.lower().endswith(TAR_SUFFIXES):
        return members(found[0], scratch)
    return found


def _tar_members(archive: Source, folder: str) -> Iterator[Source]:
    """A tar can only be read from front to back, so each member is copied to a file with a name of our own."""
    import tarfile

    stream = _ChunkStream(chunks(archive))
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 15) as tar:  # type: ignore[call-overload]
        copies: dict[str, Source] = {}
        for info in tar:
            path = _member_path(info.name)
            if info.islnk() and (target := copies.get(_member_path(info.linkname))):
                copies[path] = Source(path, target.location, target.size)
            elif info.isfile() and not info.issparse():
                descriptor, location = tempfile.mkstemp(dir=folder)
                with open(descriptor, "wb") as copy, tar.extractfile(info) as content:
                    copy.writelines(iter(lambda: content.read(CHUNK_BYTES), b""))
                copies[path] = Source(path, location, info.size)
        # tarfile takes a cut or broken header for the end; a whole archive has zeros there.
        if stream.drain() < tar.offset + tarfile.BLOCKSIZE or stream.content_end > tar.offset:
            raise UnreadableError("it is cut short or corrupt")
    yield from copies.values()


def _member_path(name: str) -> str:
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")


class _ChunkStream:
    """Chunks as the file object that tarfile reads."""

    def __init__(self, source: Iterator[bytes]) -> None:
        self._chunks = source
        self._pending = memoryview(b"")
        self._length = 0
        self.content_end = 0

    def read(self, size: int) -> bytes:
        if not self._pending:
            chunk = next(self._chunks, b"")
            if content := len(chunk.rstrip(b"\0")):
                self.content_end = self._length + content
            self._length += len(chunk)
            self._pending = memoryview(chunk)
        data, self._pending = self._pending[:size], self._pending[size:]
        return bytes(data)

    def drain(self) -> int:
        """Reads to the end, where the checksum is, and gives the whole length."""
        while self.read(CHUNK_BYTES):
            pass
        return self._length
