"""Reads a log in blocks of whole lines, and removes the time stamps and labels that CI services and launchers add."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import pairwise

from tracepipe.errors import UnreadableError
from tracepipe.files.source import Source, chunks

MAX_LINE_CHARACTERS = 64 << 20

_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z "
_GITLAB_CONTINUATION = re.compile(rf"\n{_TIME}[0-9a-f]{{2}}[OE]\+")
_CI_STAMP = re.compile(rf"\n(?:[^\t\n]{{0,200}}\t[^\t\n]{{0,200}}\t)?\ufeff?{_TIME}(?:[0-9a-f]{{2}}[OE] )?")
_MPI_TAG = re.compile(r"\[(?:[^\[\]\s]{1,80},)?(\d{1,9})\](?:\[[^\[\]\s]{1,80}\])?<std(?:out|err)>:?")
_TORCH_TAG = re.compile(r"\[(?:rank|default)(\d{1,9})\]:")
_LINE_LABEL = re.compile(r"\[[A-Za-z_]*(\d{1,9})\]:| *(\d{1,9}): ")
# These are patterns because `re` finds such short strings twice as fast as the `in` operator does.
_SIGNS_OF_RANKS = (re.compile(r"\]:"), re.compile("<std"), re.compile(r"\n *\d{1,9}: "))
_SIGN_OF_STAMPS = re.compile("Z ")


def blocks(source: Source) -> Iterator[tuple[str, int]]:
    """Gives blocks of whole lines without colours and CI time stamps, each with the number of its first line.

    Raises UnreadableError only after giving all that can be read, since that text shows whether the file is a log at
    all.
    """
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
    pending: list[str] = []
    line, held = 1, 0
    problems: list[str] = []
    try:
        for chunk in chunks(source):
            text = decoder.decode(chunk)
            cut = _last_line_start(text)
            if held + (text.find("\n") if cut else len(text)) > MAX_LINE_CHARACTERS:
                problems.append(f"line {line:,} is longer than the limit of {MAX_LINE_CHARACTERS >> 20} MB")
                pending, held = [], 0
            if cut:
                block = "".join([*pending, text[:cut]])
                yield _unwrapped(block), line
                pending, held, line = [], 0, line + block.count("\n")
            pending.append(text[cut:])
            held += len(text) - cut
    except UnreadableError as error:
        problems.append(str(error))
    yield _unwrapped("".join([*pending, decoder.decode(b"", final=True), "\n"])), line
    if problems:
        raise UnreadableError(problems[0])


def rank_runs(block: str) -> Iterator[tuple[int | None, str, int]]:
    """Gives each line as the rank in its label, its text without the label, and its offset in lines.

    A block without any labels is given in one piece.
    """
    if ":" not in block or not _has_signs_of_ranks("\n" + block):
        yield None, block, 0
        return
    lines = block[:-1].split("\n")
    is_numbered = _is_numbered(lines)
    for offset, line in enumerate(lines):
        rank = None
        if "<std" in line and (tag := _MPI_TAG.search(line)):
            rank, line = tag[1], _MPI_TAG.sub("", line)  # a tag can land in the middle of a line
        if (label := _LINE_LABEL.match(line)) and not (label[2] and is_numbered):
            rank, line = label[1] or label[2], line[label.end() :]
        if "]:" in line and (tag := _TORCH_TAG.search(line)):
            rank, line = tag[1], line[: tag.start()] + line[tag.end() :]
        yield None if rank is None else int(rank), line + "\n", offset


def _has_signs_of_ranks(text: str) -> bool:
    return any(sign.search(text) for sign in _SIGNS_OF_RANKS)


def _is_numbered(lines: list[str]) -> bool:
    """Whether labels such as `3: ` are line numbers, and not the ranks that srun puts before each line.

    Line numbers count up over lines that differ, while ranks tend to print the same line.
    """
    labels = (_LINE_LABEL.match(line) for line in lines[:1000])
    numbered = [(int(label[2]), label.string[label.end() :]) for label in labels if label and label[2]]
    counting = sum(after == before + 1 and text != previous for (before, previous), (after, text) in pairwise(numbered))
    return counting > 0.6 * len(numbered)


def _last_line_start(text: str) -> int:
    """Where to end a block, so that no line is parted from its continuation in a GitLab log.

    The last 64 characters are held back, as they may be too few to show whether a line is a continuation.
    """
    cut = text.rfind("\n", 0, max(0, len(text) - 64))
    while cut >= 0 and _GITLAB_CONTINUATION.match(text, cut):
        cut = text.rfind("\n", 0, cut)
    return cut + 1


def _unwrapped(block: str) -> str:
    if "\x1b" in block:
        block = _ESCAPE.sub("", block)
    if ":" in block and _SIGN_OF_STAMPS.search(block):
        block = _CI_STAMP.sub("\n", _GITLAB_CONTINUATION.sub("", "\n" + block))[1:]
    return block
