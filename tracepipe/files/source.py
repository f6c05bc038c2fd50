"""Reads one input file, whether local, remote or in a zip, as a stream of decompressed chunks."""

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
    """An input file."""

    path: str
    """The path that reports show."""
    location: str
    """The local path or URL to open. If `member` is set, it is that of the zip."""
    size: int
    member: str | None = None
    """The file's name inside a zip."""
    input: str = ""
    """Which of the user's paths the file came from, if there were several."""
    is_dead_link: bool = False
    """Whether this is a link to a file that does not exist."""

    @property
    def seekable(self) -> bool:
        """Whether reading from the middle is cheap."""
        return self.member is None and self.path.endswith(".json")


def expansion_limit(stored_bytes: int) -> int:
    """Returns the largest size that this many stored bytes may decompress to. This stops decompression bombs."""
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored_bytes)


def chunks(source: Source, start: int = 0, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Yields the file's content from byte `start` on. Raises UnreadableError after the last readable chunk."""
    if source.is_dead_link:
        raise UnreadableError("it is a link to a file that is not there")
    try:
        with open_stored(source) as stored:
            # Limiting the read to the file's size avoids allocating a whole chunk for each small file.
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
                # If one short read returned as many bytes as the file has, another read is not needed.
                first = b"" if len(first) == source.size < size else stored.read(size)
    except UnreadableError:
        raise
    except Exception as error:  # each decompressor and file system has exceptions of its own
        raise UnreadableError(describe(error)) from error


def head_of(source: Source, size: int) -> bytes:
    """Returns at least the first `size` bytes, or as many as can be read.

    Raises UnreadableError only if reading fails before the first byte.
    """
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
    """Returns the whole text of a small file. Raises UnreadableError or UnicodeDecodeError."""
    return b"".join(chunks(source)).decode("utf-8-sig", errors)


def describe(error: Exception) -> str:
    """Says why a read or write failed. The exception's own text is not used, as it may hold paths."""
    if isinstance(error, EOFError):
        return "its compressed stream is cut short"
    if isinstance(error, OSError) and error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    if isinstance(error, PermissionError):
        return "permission denied"
    if isinstance(status := getattr(error, "status", None), int):
        return f"the server answered with status {status}"
    return f"it is corrupt, encrypted or unreachable ({type(error).__name__})"


def open_stored(source: Source) -> IO[bytes]:
    """Opens the file without decompressing it."""
    if source.member is not None:
        return open_zip(source.location, os.getpid()).open(source.member)
    if "://" in source.location:
        import fsspec

        return cast(IO[bytes], fsspec.open(source.location, expand=False).open())
    return open(source.location, "rb", buffering=0)


@lru_cache(8)
def open_zip(location: str, process: int) -> "ZipFile":
    """Opens a zip once for each process id, because a forked worker must not share its parent's file position."""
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
            raise UnreadableError(f"it expands past the limit of {limit >> 20:,} MB; if you trust it, decompress it")
        if position > start:
            yield chunk[max(0, len(chunk) - (position - start)) :]


def _refuse_utf_16(head: bytes) -> None:
    if head.startswith(_UTF_16) or (head[1:4:2] == b"\0\0" and head[0:4:2].decode("latin-1").isprintable()):
        raise UnreadableError("it is UTF-16 text; save it as UTF-8")
