"""One input file, wherever it lies, as a stream of decompressed chunks."""

import io
import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, TYPE_CHECKING, cast

from msgspec import Struct

from tracepipe.errors import UnreadableError

if TYPE_CHECKING:
    from zipfile import ZipFile

CHUNK_BYTES = 1 << 18
FREE_EXPANSION_BYTES = 512 << 20
MAX_EXPANSION = 200

COMPRESSION_SUFFIX = r"\.(?:gz|zstd?|xz|bz2)"

_GZIP = b"\x1f\x8b"
_XZ = b"\xfd7zXZ"
_BZIP2 = tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_COMPRESSED = (_GZIP, _XZ, *_ZSTD, *_BZIP2)
_LONGEST_MAGIC = 10
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")


class Source(Struct, frozen=True, gc=False):
    """A file. `path` is what reports show; `location` is a local path or URL, of the zip if there is a `member`.

    `input` tells apart the paths that the user gave, where there are several. A dead link leads to no file.
    """

    path: str
    location: str
    size: int
    member: str | None = None
    input: str = ""
    is_dead_link: bool = False

    @property
    def seekable(self) -> bool:
        """Whether reading from the middle is cheap."""
        return self.member is None and self.path.endswith(".json")


def expansion_limit(stored_bytes: int) -> int:
    """The most that so many stored bytes may decompress to."""
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored_bytes)


def chunks(source: Source, start: int = 0, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """The file's content from byte `start` on. Raises UnreadableError after the last chunk that could be read."""
    if source.is_dead_link:
        raise UnreadableError("it is a link to a file that is not there")
    try:
        with open_stored(source) as stored:
            # Asking for no more than is there spares a large allocation for each small file.
            first = stored.read(max(_LONGEST_MAGIC, min(size, source.size + 1) if source.size else size))
            if first.startswith(_COMPRESSED) or source.member is not None:
                yield from _expanded(stored, first, source, start, size)
                return
            _refuse_utf_16(first)
            if start:
                stored.seek(start)
                first = stored.read(size)
            while first:
                yield first
                # A short read that gave the size which the listing showed has reached the end.
                first = b"" if len(first) == source.size < size else stored.read(size)
    except UnreadableError:
        raise
    except Exception as error:  # each decompressor and file system has exceptions of its own
        raise UnreadableError(describe(error)) from error


def head_of(source: Source, size: int) -> bytes:
    """At least so many of its first bytes, if there are as many. Raises UnreadableError if there are none to read."""
    head = b""
    try:
        for chunk in chunks(source, size=size):
            if len(head := head + chunk) >= size:
                break
    except UnreadableError:
        if not head:
            raise
    return head


def read_text(source: Source, errors: str = "strict") -> str:
    """The whole of a small file. Raises UnreadableError or UnicodeDecodeError."""
    return b"".join(chunks(source)).decode("utf-8-sig", errors)


def describe(error: Exception) -> str:
    """Why a read failed, without the paths that an exception's text may hold."""
    if isinstance(error, EOFError):
        return "its compressed stream is cut short"
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    if isinstance(error, PermissionError):
        return "permission denied"
    if isinstance(status := getattr(error, "status", None), int):
        return f"the server answered with status {status}"
    return f"it is corrupt, encrypted or out of reach ({type(error).__name__})"


def open_stored(source: Source) -> IO[bytes]:
    """The bytes as they are stored, which may be compressed."""
    if source.member is not None:
        return open_zip(source.location, os.getpid()).open(source.member)
    if "://" in source.location:
        import fsspec

        return cast(IO[bytes], fsspec.open(source.location, expand=False).open())
    return open(source.location, "rb", buffering=0)


@lru_cache(8)
def open_zip(location: str, process: int) -> "ZipFile":
    """Cached for each process, because a forked worker must not share its parent's file position."""
    from zipfile import ZipFile

    return ZipFile(open_stored(Source(location, location, 0)))


def _expanded(stored: IO[bytes], first: bytes, source: Source, start: int, size: int) -> Iterator[bytes]:
    stored.seek(0)
    stream = cast(io.BufferedIOBase, stored)
    if first.startswith(_GZIP):
        from isal import igzip

        stream = igzip.IGzipFile(fileobj=stored)  # type: ignore[no-untyped-call]
    elif first.startswith(_ZSTD):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        stream = zstd.ZstdFile(stored)
    elif first.startswith(_XZ):
        import lzma

        stream = lzma.LZMAFile(stored)  # noqa: SIM115 (the caller closes the file under it)
    elif first.startswith(_BZIP2):
        import bz2

        stream = bz2.BZ2File(stored)
    limit, position = expansion_limit(source.size), 0
    while chunk := stream.read1(size):
        if position == 0:
            _refuse_utf_16(chunk)
        position += len(chunk)
        if position > limit:
            raise UnreadableError(f"it expands past the limit of {limit >> 20:,} MB; decompress it if it is genuine")
        if position > start:
            yield chunk[max(0, len(chunk) - (position - start)) :]


def _refuse_utf_16(head: bytes) -> None:
    if head.startswith(_UTF_16) or (head[1:4:2] == b"\0\0" and head[0:4:2].decode("latin-1").isprintable()):
        raise UnreadableError("it is UTF-16 text; save it as UTF-8")
