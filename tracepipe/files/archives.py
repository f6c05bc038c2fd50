"""Lists the files inside zip and tar archives."""

import os
import posixpath
import re
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache

from msgspec import structs

from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.source import CHUNK_BYTES, COMPRESSION_SUFFIX, Source, chunks, describe, head_of, open_zip

ARCHIVE_NAME = re.compile(rf"\.(?:zip|tgz|txz|tbz2?|tzst|tar(?:{COMPRESSION_SUFFIX})?)$", re.I)

Scratch = Callable[[], str]
"""A function that returns a temporary folder, which lasts as long as the analysis."""

_MOST_LINKS_IN_A_ROW = 40
_LONGEST_LINK = 4096
_TAR_MAGIC_AT = 257


def scratch_folder(cleanup: ExitStack) -> Scratch:
    """Returns a `Scratch` that creates its folder on first use. `cleanup` removes the folder."""
    return cache(lambda: cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tracepipe-")))


def no_scratch() -> str:
    """The `Scratch` for a cluster. It always fails, as workers on other machines cannot see a local folder."""
    raise TracepipeError("a cluster's workers cannot read a tar or a nested archive; unpack it, or use a zip")


def is_archive(source: Source) -> bool:
    """Whether the name or the first bytes are those of an archive. A download link need not have a suffix."""
    if ARCHIVE_NAME.search(source.path):
        return True
    try:
        head = head_of(source, 2 * _TAR_MAGIC_AT)
    except UnreadableError:
        return False
    return head.startswith(b"PK\3\4") or head.startswith(b"ustar", _TAR_MAGIC_AT)


def is_mac_metadata(path: str) -> bool:
    """Whether this is one of the hidden files that macOS adds to folders and archives."""
    return path.rpartition("/")[2].startswith(("._", ".DS_Store"))


def members(archive: Source, scratch: Scratch) -> list[Source]:
    """Returns the files in an archive. Raises UnreadableError.

    CI services often wrap a tar in a zip. For such a zip, this returns the files in the tar.
    """
    try:
        is_zip = archive.path.lower().endswith(".zip") or head_of(archive, 4).startswith(b"PK")
        files, links = _zip_members(archive, scratch) if is_zip else _tar_members(archive, scratch())
    except Exception as error:
        raise UnreadableError(str(error) if isinstance(error, TracepipeError) else describe(error)) from None
    found = [each for each in (*files, *_linked(files, links)) if not is_mac_metadata(each.path)]
    if is_zip and len(found) == 1 and ARCHIVE_NAME.search(found[0].path) and not found[0].path.lower().endswith(".zip"):
        return members(found[0], scratch)
    return found


def _zip_members(archive: Source, scratch: Scratch) -> tuple[list[Source], dict[str, str]]:
    """Returns the zip's files, and the target of each of its links.

    Reading a zip needs random access, so one that is nested or on a web server is first copied to a local file.
    """
    location = archive.location
    if archive.member is not None or (location.startswith(("http:", "https:")) and scratch is not no_scratch):
        location = _copied(chunks(archive), scratch())
    open_zip.cache_clear()  # the file may have been replaced since an earlier analysis
    opened, files, links = open_zip(location, os.getpid()), [], {}
    for info in opened.infolist():
        if stat.S_ISLNK(info.external_attr >> 16) and info.file_size < _LONGEST_LINK:
            links[_member_path(info.filename)] = opened.read(info).decode(errors="replace")
        elif not info.is_dir():
            files.append(Source(_member_path(info.filename), location, info.compress_size, info.filename))
    return files, links


def _tar_members(archive: Source, folder: str) -> tuple[list[Source], dict[str, str]]:
    """Returns the tar's files, and the target of each of its links.

    A tar can only be read from front to back, so each file is copied into `folder`, under a generated name.
    """
    import tarfile

    stream = _ChunkStream(chunks(archive))
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 15) as tar:  # type: ignore[call-overload]
        copies, links = dict[str, Source](), {}
        for info in tar:
            path = _member_path(info.name)
            if info.islnk() and (target := copies.get(_member_path(info.linkname))):
                copies[path] = Source(path, target.location, target.size)
            elif info.issym() or info.islnk():
                links[path] = info.linkname
            elif info.issparse():
                # Expanding a sparse file could fill the disk. No trace or log is sparse, so it is treated as empty.
                copies[path] = Source(path, os.devnull, 0)
            elif info.isfile():
                with tar.extractfile(info) as content:
                    copies[path] = Source(
                        path, _copied(iter(lambda: content.read(CHUNK_BYTES), b""), folder), info.size
                    )
        # tarfile mistakes a truncated or broken header for the end of the archive. A real end is followed by zeros.
        if stream.drain() < tar.offset + tarfile.BLOCKSIZE or stream.content_end > tar.offset:
            raise UnreadableError("it is cut short or corrupt")
    return list(copies.values()), links


def _copied(content: Iterable[bytes], folder: str) -> str:
    descriptor, location = tempfile.mkstemp(dir=folder)
    with open(descriptor, "wb") as copy:
        copy.writelines(content)
    return location


def _linked(files: list[Source], links: dict[str, str]) -> Iterator[Source]:
    """Yields a source for each link. A link is resolved inside the archive, never on this machine.

    A link to a folder yields nothing, as that folder is read under its own name.
    """
    by_path = {each.path: each for each in files} if links else {}
    folders = {path[: match.start()] for path in by_path for match in re.finditer("/", path)}
    for path in links:
        target = path
        for _ in range(_MOST_LINKS_IN_A_ROW):
            if target in links:
                target = _member_path(posixpath.join(posixpath.dirname(target), links[target]))
        if target in by_path:
            yield structs.replace(by_path[target], path=path)
        elif target not in folders:
            yield Source(path, path, 0, is_dead_link=True)


def _member_path(name: str) -> str:
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")


class _ChunkStream:
    """Wraps chunks of bytes as a file object for tarfile. `content_end` is the offset after the last non-zero byte."""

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
        """Reads to the end, so that the decompressor verifies its checksum, and returns the total length."""
        while self.read(CHUNK_BYTES):
            pass
        return self._length
