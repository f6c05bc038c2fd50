"""Skips the copies that compressing, downloading and editing leave beside a file, so that none counts twice."""

import re
from collections import defaultdict
from hashlib import blake2b

from tracepipe.catalogue.file_names import LOG_NAME
from tracepipe.errors import UnreadableError
from tracepipe.files.source import COMPRESSION_SUFFIX, Source, chunks
from tracepipe.model import SkippedFile
from tracepipe.traces.formats import stand_ins

_COMPRESSED = re.compile(rf"{COMPRESSION_SUFFIX}$", re.I)
_BACKUP = re.compile(r"(?:\.(?:bak|orig|old|backup)|~|(?<=\.json)\.\d)$", re.I)
_COPY_MARK = re.compile(r"(?: ?\(\d{1,3}\)|(?: -)?[ _]copy(?: \d{1,3})?| \d(?=\.json))(?=(?:\.[a-z0-9]+)+$)", re.I)
"""Matches what browsers, Windows and macOS add to the name of a copy, such as ` (1)` or ` copy`."""


def without_copies(sources: list[Source]) -> tuple[list[Source], list[SkippedFile]]:
    """Returns the files to read, and the copies to skip. A file named like a copy is kept if its content differs."""
    namesakes = defaultdict(list)
    for source in sources:
        namesakes[_original_name(source.path)].append(source)
    kept, skipped = [], []
    for name, group in namesakes.items():
        if len(group) == 1 and group[0].path.endswith(".json"):  # as nearly all files are
            kept += group
            continue
        if stand_in := next(
            (each for each in stand_ins(name) if any(file.size for file in namesakes.get(each, ()))), None
        ):
            reason = f"the same recording as {stand_in.rpartition('/')[2]}, which is read instead"
            skipped += [SkippedFile(each.path, reason) for each in group]
            continue
        first, *others = sorted(group, key=_preference) if group[1:] else group
        if _BACKUP.search(first.path) and not LOG_NAME.search(name):
            skipped += [SkippedFile(each.path, "a backup") for each in group]
            continue
        kept.append(first)
        for each in others:
            if each.size and not _BACKUP.search(each.path) and _digest(each) not in (None, _digest(first)):
                kept.append(each)
            else:
                reason = f"a copy of {first.path.rpartition('/')[2]}, which is read instead"
                skipped.append(SkippedFile(each.path, reason))
    return kept, skipped


def _preference(source: Source) -> tuple[bool, bool, int]:
    """The sort key that picks the original: not a backup, not empty, and with the shortest name."""
    return bool(_BACKUP.search(source.path)), not source.size, len(source.path)


def _plain_name(path: str) -> str:
    return path if path.endswith(".json") else _COMPRESSED.sub("", _BACKUP.sub("", path))


def _original_name(path: str) -> str:
    plain = _plain_name(path)
    return _COPY_MARK.sub("", plain) if " " in plain or "(" in plain or "copy" in plain else plain


def _digest(source: Source) -> bytes | None:
    digest = blake2b()
    try:
        for chunk in chunks(source):
            digest.update(chunk)
    except UnreadableError:
        return None
    return digest.digest()
