"""Reads a log file into sections. A section holds the launches of one rank and one test, in one format."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from tracepipe.errors import UnreadableError
from tracepipe.files.source import Source
from tracepipe.logs.json_lines import LAUNCH_LOG, Launch
from tracepipe.logs.listing import WILDCARD, Grid, Listing, LogFormat
from tracepipe.logs.plain import read_plain
from tracepipe.logs.pytest_output import names_a_test, title_changes
from tracepipe.logs.text import blocks, rank_runs

_NATIVE_UTF_32 = "utf-32-le" if sys.byteorder == "little" else "utf-32-be"


class Section(Struct, eq=False):
    """The launches of one rank and test (`title`), in one format.

    `sequence` has a character for each launch, and the kernel's name is `names[ord(character)]`. Strings are quick to
    search and to compare.

    If `exact`, the launches are those of one call, without warm-up or repeats. If `partial`, kernels that are not
    listed may run too. If `is_expected`, the user gave the list as everything that a round runs. For `is_tentative`,
    see `Listing`.

    If `round` comes only from the file's name, `round_hint` is the rest of that name. Copies of a section in one folder
    have the same `identity`.
    """

    path: str
    line: int
    format: str
    title: str | None
    rank: int | None
    round: int | None
    exact: bool
    partial: bool
    names: list[str]
    sequence: str
    grids: list[Grid] | None
    is_tentative: bool = False
    round_hint: str | None = None
    is_expected: bool = False
    identity: int = 0


class Log(Struct):
    """`titles` holds the names of all tests in the log, including those that launched nothing."""

    path: str
    sections: list[Section]
    titles: set[str]


class DamagedLogError(UnreadableError):
    """A file that lists launches could not be read whole."""


def read_log(source: Source, formats: Sequence[LogFormat], or_plain: bool = False) -> Log:
    """With `or_plain`, a file in none of the formats is read as a list of names. Raises UnreadableError."""
    log = Log(source.path, [], set())
    streams: dict[int | None, _Stream] = {None: _Stream(log, formats, None, None)}
    kept: list[str] = []
    problem = None
    try:
        for block, first_line in blocks(source):
            for rank, text, offset in _by_rank(block):
                if rank not in streams:
                    streams[rank] = _Stream(log, formats, rank, streams[None].title)
                streams[rank].feed(text, first_line + offset)
                if rank is None and len(streams) > 1 and names_a_test(text):  # one pytest runs several ranks
                    for stream in streams.values():
                        stream.start(streams[None].title, first_line + offset)
            if or_plain and not (log.sections or any(stream.has_launches for stream in streams.values())):
                kept.append(block)
    except UnreadableError as error:
        problem = str(error)
    for stream in streams.values():
        stream.finish()
    if problem:
        lists_launches = any(not section.is_tentative for section in log.sections)
        raise DamagedLogError(problem) if lists_launches else UnreadableError(problem)
    if or_plain and all(section.format == LAUNCH_LOG.name for section in log.sections):
        # A launch log skips JSON lines with unknown keys, but a list that the user gave must keep them.
        try:
            log.sections = _sections(log.path, 1, "list", None, None, read_plain("".join(kept))) or log.sections
        except UnreadableError:
            if not log.sections:
                raise
    return log


def in_a_row(sections: Sequence[Section]) -> Section:
    """Joins numbered sections into one, in the order of their numbers. This is for files that hold several rounds."""
    ordered = sorted(sections, key=lambda each: each.round or 0)
    names = [each.names[ord(code)] for each in ordered for code in each.sequence]
    names += [WILDCARD] * any(each.partial for each in ordered)
    first = ordered[0]
    return _sections(first.path, first.line, first.format, first.title, first.rank, [Listing(names)])[0]


class _Stream:
    """Collects one rank's output, and makes sections of it whenever a test ends."""

    def __init__(self, log: Log, formats: Sequence[LogFormat], rank: int | None, title: str | None) -> None:
        self.title = title
        self._log = log
        self._formats = formats
        self._rank = rank
        self._line = 0
        self._picked: dict[LogFormat, list[object]] = {}
        self._distinct: dict[object, object] = {}

    @property
    def has_launches(self) -> bool:
        """Whether a log format was recognised. JSON lines do not count, as a plain list can consist of them too."""
        return any(picked and not isinstance(picked[0], Launch) for picked in self._picked.values())

    def feed(self, text: str, line: int) -> None:
        present = [each for each in self._formats if each.mark[:1] in text and each.mark in text]
        position = 0
        for end, title in title_changes(text):
            self._pick(text[position:end], present, line)
            line += text.count("\n", position, end)
            self.start(title, line)
            position = end
        self._pick(text[position:], present, line)

    def start(self, title: str | None, line: int) -> None:
        if title != self.title:
            self.finish()
            self.title, self._line = title, line
            self._log.titles.update([title] if title else [])

    def finish(self) -> None:
        self._distinct = {}
        for each, picked in self._picked.items():
            listings = each.parse(picked)
            self._log.sections += _sections(self._log.path, self._line, each.name, self.title, self._rank, listings)
        self._picked = {}

    def _pick(self, text: str, present: list[LogFormat], line: int) -> None:
        self._line = self._line or line
        for each in present:
            if each.mark in text:
                self._picked.setdefault(each, [])
        for each, picked in self._picked.items():
            parts = each.pick(text)
            picked += map(self._distinct.setdefault, parts, parts)  # a log repeats itself, so equal parts share memory


def _by_rank(block: str) -> Iterable[tuple[int | None, str, int]]:
    """Joins the lines of each rank, and gives the rank, the text and the offset of its first line.

    An unlabelled line that starts a test does so for all ranks, so lines are never joined across it.
    """
    texts: dict[int | None, list[str]] = defaultdict(list)
    offsets: dict[int | None, int] = {}
    for rank, text, offset in rank_runs(block):
        if rank is None and texts and names_a_test(text):
            yield from ((each, "".join(lines), offsets[each]) for each, lines in texts.items())
            yield None, text, offset
            texts, offsets = defaultdict(list), {}
        else:
            texts[rank].append(text)
            offsets.setdefault(rank, offset)
    yield from ((each, "".join(lines), offsets[each]) for each, lines in texts.items())


def _sections(
    path: str, line: int, format_: str, title: str | None, rank: int | None, listings: Iterable[Listing]
) -> list[Section]:
    sections = []
    for listing in listings:
        names, grids = listing.names, listing.grids
        codes = dict.fromkeys(names, 0)
        if partial := WILDCARD in codes:
            del codes[WILDCARD]
            grids = grids and [grid for name, grid in zip(names, grids, strict=True) if name != WILDCARD]
            names = [name for name in names if name != WILDCARD]
        if len(codes) > sys.maxunicode:
            raise UnreadableError("it names over a million different kernels")
        if names:
            for code, name in enumerate(codes):
                codes[name] = code
            sequence = array("I", list(map(codes.__getitem__, names))).tobytes().decode(_NATIVE_UTF_32, "surrogatepass")
            own_rank = rank if listing.rank is None else listing.rank
            sections.append(
                Section(
                    path,
                    line,
                    format_,
                    title,
                    own_rank,
                    listing.round,
                    listing.exact,
                    partial,
                    [*codes],
                    sequence,
                    grids,
                    listing.is_tentative,
                )
            )
    return sections
