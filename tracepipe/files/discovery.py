"""Finds the files under the paths that a user gave. Their names leave out the folders above those paths."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct, structs

from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.archives import ARCHIVE_NAME, Scratch, is_archive, is_mac_metadata, members
from tracepipe.files.folders import FolderWalk
from tracepipe.files.remote import remote_files, remote_size, shown_url
from tracepipe.files.source import Source, describe, expansion_limit
from tracepipe.model import SkippedFile
from tracepipe.redaction import HOME_FOLDER, without_homes

_DEEPEST_ARCHIVE = 3
_SYSTEM_FOLDER = re.compile(
    rf"{HOME_FOLDER}|root|tmp|var|private|opt|srv|mnt|media|data|scratch|work|workspace|builds|nfs|net|fsx|gpfs|lustre"
    r"|[A-Za-z]:"
)


class Inputs(Struct):
    """The files that were found, and those that could not be used."""

    sources: list[Source] = []
    skipped: list[SkippedFile] = []
    closed: list[SkippedFile] = []
    """The folders and archives that could not be opened."""
    label: str = "rounds"
    """The benchmark name for rounds that lie at the top of the input, in no folder of their own."""


def discover(paths: Sequence[str], scratch: Scratch) -> Inputs:
    """Lists folders, archives, URLs and single files. A file that is reached twice counts once."""
    inputs, roots = Inputs(), dict[str, list[Source]]()
    for path in paths:
        root = _location(path)
        if (found := _folder_files(path, inputs)) is not None:
            inputs.label = base_name(path) or inputs.label
        elif is_archive(file := single_file(path)):
            found = _members_of_input(file, scratch)
            inputs.label = ARCHIVE_NAME.sub("", file.path) or inputs.label
        else:
            root, found = posixpath.dirname(_shown(root) if "://" in root else root), [file]
        roots.setdefault(root, []).extend(found)
    prefixes = _distinct_endings(list(roots))
    sources: dict[tuple[str, str | None], Source] = {}
    for root, found in roots.items():
        for source in found:
            if prefixes[root] or not source.path.isascii():
                shown = _printable(posixpath.join(prefixes[root], source.path))
                source = structs.replace(source, path=shown, input=prefixes[root])
            if not is_mac_metadata(source.path):
                sources.setdefault((source.location, source.path if len(roots) == 1 else source.member), source)
    inputs.sources = list(sources.values())
    return inputs


def with_archives_opened(inputs: Inputs, scratch: Scratch) -> Inputs | None:
    """Returns the inputs with each archive replaced by its files, or None if there is no archive.

    The files appear in a folder that is named after their archive.
    """
    pending = [each for each in inputs.sources if ARCHIVE_NAME.search(each.path)]
    if not pending:
        return None
    sources, closed = [each for each in inputs.sources if not ARCHIVE_NAME.search(each.path)], list(inputs.closed)
    room = expansion_limit(sum(each.size for each in pending))
    for depth in range(1, _DEEPEST_ARCHIVE + 1):
        archives, pending = pending, []
        for archive in archives:
            try:
                found = _opened(archive, scratch)
            except UnreadableError as error:
                closed.append(SkippedFile(archive.path, str(error)))
                continue
            if (room := room - sum(each.size for each in found)) < 0:
                raise TracepipeError(
                    "the archives among the inputs expand past the limit on size; if you trust them, unpack them first"
                )
            is_a_wrapper = depth < _DEEPEST_ARCHIVE and all(ARCHIVE_NAME.search(each.path) for each in found)
            (pending if is_a_wrapper else sources).extend(found)
    return Inputs(sources, inputs.skipped, closed, inputs.label)


def _opened(archive: Source, scratch: Scratch) -> list[Source]:
    found, folder = _without_system_folders(members(archive, scratch)), ARCHIVE_NAME.sub("", archive.path)
    return [structs.replace(each, path=_printable(f"{folder}/{each.path}"), input=folder) for each in found]


def _members_of_input(archive: Source, scratch: Scratch) -> list[Source]:
    try:
        return _without_system_folders(members(archive, scratch))
    except UnreadableError as error:
        raise TracepipeError(f"cannot read the archive {archive.path}: {error}") from None


def single_file(path: str) -> Source:
    """Returns the source for a file that the user named. Raises TracepipeError if it cannot be reached."""
    location = _location(path)
    with _reaching(path):
        return Source(base_name(path), location, remote_size(location) if "://" in path else os.stat(location).st_size)


def base_name(path: str) -> str:
    """Returns the last part of a path or URL. A report shows only this part."""
    location = _location(path)
    return _printable(posixpath.basename(location if os.path.isfile(location) else _shown(location)))


def distinct_names(paths: Sequence[str]) -> dict[str, str]:
    """Returns, for each path, the shortest ending that tells it apart from the others."""
    endings = _distinct_endings(list(dict.fromkeys(map(_location, paths))))
    return {path: _printable(endings[_location(path)]) or base_name(path) for path in paths}


def _location(path: str) -> str:
    if not path:
        raise TracepipeError("a path is empty")
    if "://" in path:
        return path if "?" in path else path.rstrip("/")
    return os.path.abspath(path).replace(os.sep, "/")


def _shown(location: str) -> str:
    return shown_url(location).rstrip("/") if "://" in location else without_homes(location)


def _folder_files(path: str, inputs: Inputs) -> list[Source] | None:
    """Returns the files under a folder, or None if `path` is not one. Adds what it could not use to `inputs`."""
    location = _location(path)
    with _reaching(path):
        if "://" in location:
            return None if ARCHIVE_NAME.search(_shown(location)) else remote_files(location)
        if not os.path.isdir(location):
            return None
        walk = FolderWalk(location)
        files = walk.files()
    inputs.skipped += [SkippedFile(_printable(each.path), each.reason) for each in walk.skipped]
    inputs.closed += [SkippedFile(_printable(each.path), each.reason) for each in walk.closed]
    return files


def _without_system_folders(found: list[Source]) -> list[Source]:
    """Removes leading folders such as `home/alice` from an archive's paths.

    An archive that was made from an absolute path includes them, and they may name a user.
    """
    shared = posixpath.commonprefix([each.path for each in found]).split("/")[:-1]
    if len(shared) < 2 or not _SYSTEM_FOLDER.fullmatch(shared[0]):
        return found
    # The last shared folder is kept, as it may name the benchmark. If it names a rank or a round, its parent is kept
    # too.
    holds_files = any(each.path.count("/") == len(shared) for each in found)
    is_a_home = re.fullmatch(HOME_FOLDER, shared[-2]) or (len(shared) == 2 and not holds_files)
    kept = 0 if is_a_home else 2 if re.fullmatch(r"(?i)(rank|round|iter|step)\D?\d+", shared[-1]) else 1
    length = sum(len(folder) + 1 for folder in shared[: len(shared) - kept])
    return [structs.replace(each, path=each.path[length:]) for each in found]


def _distinct_endings(roots: list[str]) -> dict[str, str]:
    """Returns, for each root, the shortest ending that tells it apart from the others.

    URLs that differ only in their secret parts are numbered instead.
    """
    if len(roots) == 1:
        return {roots[0]: ""}
    parts = [_shown(root).split("/") for root in roots]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        if len(set(endings := ["/".join(each[-depth:]) for each in parts])) == len(roots):
            return {root: ending.strip("/") for root, ending in zip(roots, endings, strict=True)}
    return {root: f"{each[-1]} ({number})" for number, (root, each) in enumerate(zip(roots, parts, strict=True), 1)}


@contextmanager
def _reaching(path: str) -> Iterator[None]:
    """Turns any failure to access `path` into a TracepipeError that shows no credentials."""
    shown = shown_url(path) if "://" in path else path
    try:
        yield
    except TracepipeError:
        raise
    except Exception as error:  # each file system has exceptions of its own
        # For a web address, fsspec reports every failure as a missing file. The real reason is the exception's cause.
        cause = error.__cause__ if isinstance(error.__cause__, Exception) and path.startswith("http") else error
        if isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404:
            raise TracepipeError(f"{shown} does not exist") from None
        raise TracepipeError(f"cannot read {shown}: {describe(cause)}") from None


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
