"""Which sections of which logs each benchmark may pair with, as far as paths and names can tell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from tracepipe.catalogue.series import Series
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.logs.reader import Log, Section
from tracepipe.names import aliases, logged_name, spelling

_MOST_ALIKE = 256


class Pool:
    """Sections that must pair by shared kernels. Many benchmarks share one, and its index."""

    def __init__(self, sections: list[Section]) -> None:
        self.sections = sections

    def sharing(self, names: Sequence[str]) -> list[Section]:
        """The sections that list any of these kernels."""
        if len(self.sections) == 1:
            return self.sections
        found = set[Section]().union(*(self._by_name.get(alias, ()) for name in names for alias in aliases(name)))
        return sorted(found, key=self._order.__getitem__)

    @cached_property
    def _order(self) -> dict[Section, int]:
        return {section: index for index, section in enumerate(self.sections)}

    @cached_property
    def _by_name(self) -> dict[str, list[Section]]:
        index: dict[str, list[Section]] = defaultdict(list)
        for section in self.sections:
            for name in section.names:
                if len(alike := index[spelling(logged_name(name))]) < _MOST_ALIKE or section.round is not None:
                    alike.append(section)
        return index


class Offer(Struct):
    """`own` sections are the benchmark's even if it ran none of their kernels. The nearest pool comes first."""

    own: list[Section]
    pools: list[Pool]


class OfferedLog(Struct):
    """A log, the folder whose benchmarks it is offered to, and what its file is called less any tokens."""

    log: Log
    folder: str
    stem: str
    is_given: bool = False
    is_for_all: bool = False
    audience: list[int] = []


def make_offers(series: Sequence[Series], logs: Sequence[OfferedLog], titles: TitleIndex) -> list[Offer]:
    """An offer for each series. Also fills in each log's audience."""
    offers = [Offer([], []) for _ in series]
    by_folder = defaultdict(list)
    for offered in logs:
        by_folder[None if offered.is_given else offered.folder].append(offered)
    below: dict[str | None, list[int]] = defaultdict(list)
    for index, each in enumerate(series if logs else ()):
        for folder in by_folder.keys() & {None, *_folders_above(each.directory)}:
            below[folder].append(index)

    for folder in sorted(by_folder, key=lambda folder: (folder is not None, -len(folder or ""))):
        audience, unclaimed, likely = set(below[folder]), [], defaultdict(list)
        for offered in by_folder[folder]:
            offered.audience = below[folder]
            for section in offered.log.sections:
                named = audience if offered.is_for_all else audience & titles.find(section.title or offered.stem)
                # A file that is merely called like its folder may be any program's output, so it only goes first.
                if not (section.title or offered.is_for_all):
                    namesakes, named = named, {index for index in named if series[index].stem == offered.stem}
                    for index in namesakes - named:
                        likely[index].append(section)
                for index in named:
                    offers[index].own.append(section)
                unclaimed += [] if named else [section]
        for index, sections in likely.items():
            offers[index].pools.append(Pool(sections))
        if unclaimed:
            pool = Pool(unclaimed)
            for index in audience:
                offers[index].pools.append(pool)
    return offers


def _folders_above(directory: str) -> Iterator[str]:
    while directory:
        yield directory
        directory = directory.rpartition("/")[0]
    yield ""
