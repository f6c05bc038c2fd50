"""The files under the paths that a user gave, named so that nothing above those paths shows."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, structs

from tracepipe.errors import TracepipeError
from tracepipe.files.archives import ARCHIVE_SUFFIXES, Scratch, members
from tracepipe.files.source import Source, describe
from tracepipe.model import SkippedFile

_FOREIGN_FOLDERS = frozenset({".git", ".venv", "__MACOSX", "__pycache__", ".pytest_cache", ".ipynb_checkpoints"})


class Inputs(Struct):
    """The files found. `label` names the rounds that lie at the top, in no folder of their own."""

    sources: list[Source]
    skipped: list[SkippedFile]
    label: str


def discover(paths: Sequence[str], scratch: Scratch) -> Inputs:
    """Lists folders, archives, URLs and single files. A file that is reached twice counts once."""
    roots: dict[str, list[Source]] = {}
    skipped: list[SkippedFile] = []
    label = "rounds"
    for path in paths:
        location = _location(path)
        if (found := _folder_files(path, location, skipped)) is not None:
            root, label = location, base_name(location)
        elif suffix := next((suffix for suffix in ARCHIVE_SUFFIXES if location.lower().endswith(suffix)), None):
            root, found = location, members(single_file(path), scratch)
            label = base_name(location)[: -len(suffix)]
        else:
            root, found = posixpath.dirname(location), [single_file(path)]
        roots.setdefault(root, []).extend(found)
    prefixes = _distinct_endings(list(roots))
    sources: dict[tuple[str, str | None], Source] = {}
    for root, found in roots.items():
        for source in found:
            if "._" in source.path and posixpath.basename(source.path).startswith("._"):
                continue  # macOS puts one beside each file of an archive
            if prefixes[root] or not source.path.isascii():
                shown = _printable(posixpath.join(prefixes[root], source.path))
                source = structs.replace(source, path=shown, input=prefixes[root])
            sources.setdefault((source.location, source.path if len(roots) == 1 else source.member), source)
    return Inputs(list(sources.values()), skipped, label or "rounds")


def single_file(path: str) -> Source:
    """A file that the user named."""
    location = _location(path)
    try:
        size = _file_system(location).size(location) if "://" in location else os.stat(location).st_size
    except Exception as error:
        raise _unreachable(path, error) from error
    return Source(base_name(location), location, size or 0)


def base_name(path: str) -> str:
    """The last part of a path or URL, which is all of it that a report shows."""
    location = _location(path)
    return _printable(posixpath.basename(location.partition("?")[0] if "://" in location else location))


def distinct_names(paths: Sequence[str]) -> dict[str, str]:
    """For each path, as few of its last parts as tell it from the others."""
    endings = _distinct_endings(list({_location(path): None for path in paths}))
    return {path: _printable(endings[_location(path)]) or base_name(path) for path in paths}


def _location(path: str) -> str:
    if not path:
        raise TracepipeError("a path is empty")
    return path.rstrip("/") if "://" in path else os.path.abspath(path).replace(os.sep, "/")


def _folder_files(path: str, location: str, skipped: list[SkippedFile]) -> list[Source] | None:
    """None if this is no folder."""
    try:
        if "://" not in location:
            return list(_walk(location, "", {os.path.realpath(location)}, skipped)) if os.path.isdir(location) else None
        system = _file_system(location)
        if not system.isdir(location):
            return None
        top = system.info(location)["name"].rstrip("/")
        return [
            Source(name[len(top) + 1 :], system.unstrip_protocol(name), info["size"] or 0)
            for name, info in system.find(location, detail=True).items()
            if not name.endswith("/")
        ]
    except Exception as error:
        raise _unreachable(path, error) from error


def _walk(folder: str, prefix: str, visited: set[str], skipped: list[SkippedFile]) -> Iterator[Source]:
    with os.scandir(folder) as scan:
        entries = list(scan)
    for entry in entries:
        path = prefix + entry.name
        if entry.is_file():
            yield Source(path, entry.path, entry.stat().st_size)
        elif not entry.is_dir():
            if os.path.exists(entry.path):
                skipped.append(SkippedFile(_printable(path), "not a regular file"))
            else:
                yield Source(path, entry.path, 0)  # a broken link may be a lost round
        elif entry.is_symlink() and _leads_back(os.path.realpath(entry.path), visited):
            skipped.append(SkippedFile(_printable(path), "a link to a folder that is read already"))
        elif entry.name not in _FOREIGN_FOLDERS:
            yield from _walk(entry.path, path + "/", visited, skipped)


def _leads_back(target: str, visited: set[str]) -> bool:
    known = any(os.path.commonpath([target, folder]) in (target, folder) for folder in visited)
    visited.add(target)
    return known


def _distinct_endings(roots: list[str]) -> dict[str, str]:
    """For each root, as few of its last parts as tell it from the others."""
    if len(roots) == 1:
        return {roots[0]: ""}
    depth = 1
    while len(set(endings := ["/".join(root.split("/")[-depth:]) for root in roots])) < len(roots):
        depth += 1
    return {root: ending.strip("/") for root, ending in zip(roots, endings, strict=True)}


def _file_system(url: str) -> Any:
    import fsspec

    system, _ = fsspec.url_to_fs(url)
    system.invalidate_cache()
    return system


def _unreachable(path: str, error: Exception) -> TracepipeError:
    if isinstance(error, FileNotFoundError):
        return TracepipeError(f"{path} does not exist")
    return TracepipeError(f"cannot read {path}: {describe(error) if '://' not in path else error}")


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()
