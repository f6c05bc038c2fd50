"""Finds the log sections that each benchmark may pair with, going only by paths and names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tracepipe.catalogue.series import Series
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.logs.reader import Log, Section
from tracepipe.pairing.pools import Pool


class Offer(Struct):
    """The sections that one benchmark may pair with.

    `own` sections are named after it, and belong to it even if it ran none of their kernels. `pools` hold the sections
    that are named after no benchmark, with the pool of the nearest folder first. `last_resort` holds the logs that
    cannot belong to any other benchmark, and is used only if nothing else fits.
    """

    own: list[Section]
    pools: list[Pool]
    last_resort: list[Section]


class OfferedLog(Struct):
    """A log, and the benchmarks that it may belong to: those below `folder`, whose indexes are its `audience`.

    `stem` is the file's name without its suffix, rank and round. If `is_given`, the user named the file, and if
    `is_for_all`, it applies to every benchmark. Logs whose paths differ only in a round or a rank have the same
    `numbered_set`.
    """

    log: Log
    folder: str
    stem: str
    is_given: bool = False
    is_for_all: bool = False
    numbered_set: tuple[str, str] | None = None
    audience: set[int] = set()

    def names_a_benchmark(self, titles: TitleIndex) -> bool:
        """Whether it is a test run's log in which one of its benchmarks appears, even without any launch."""
        is_named = any(titles.find(title) & self.audience for title in self.log.titles)
        return is_named and all(section.title for section in self.log.sections)


def make_offers(series: Sequence[Series], logs: Sequence[OfferedLog], titles: TitleIndex) -> list[Offer]:
    """Gives an `Offer` for each series. Also fills in each log's `audience` and each section's `identity`."""
    _identify_sections(logs)
    offers = [Offer([], [], []) for _ in series]
    by_folder = defaultdict(list)
    for offered in logs:
        by_folder[None if offered.is_given else offered.folder].append(offered)
    below: dict[str | None, list[int]] = defaultdict(list)
    for index, each in enumerate(series if logs else ()):
        for folder in by_folder.keys() & {None, *folders_above(each.directory)}:
            below[folder].append(index)

    ownerless: dict[str | None, list[Section]] = defaultdict(list)
    for folder in sorted(by_folder, key=lambda folder: (folder is not None, -len(folder or ""))):
        audience, unclaimed, likely = set(below[folder]), list[Section](), defaultdict(list)
        for offered in by_folder[folder]:
            offered.audience, unclaimed_before = audience, len(unclaimed)
            for section in offered.log.sections:
                named = audience if offered.is_for_all else audience & titles.find(section.title or offered.stem)
                # A file that is only named like the folder may hold any output. It is tried first, but has to fit.
                if not (section.title or offered.is_for_all):
                    named_alike, named = named, {index for index in named if series[index].stem == offered.stem}
                    for index in named_alike - named:
                        likely[index].append(section)
                if section.is_tentative:
                    named = set()
                for index in named:
                    offers[index].own.append(section)
                unclaimed += [] if named else [section]
            if len(unclaimed) - unclaimed_before == len(offered.log.sections) and not offered.names_a_benchmark(titles):
                ownerless[folder] += [section for section in offered.log.sections if not section.is_tentative]
        for index, sections in likely.items():
            offers[index].pools.append(Pool(sections))
        if unclaimed:
            pool = Pool(unclaimed)
            for index in audience:
                offers[index].pools.append(pool)

    for folder, sections in ownerless.items():
        logless = [index for index in below[folder] if not offers[index].own]
        if len({_benchmark_of(series[index]) for index in logless}) == 1:
            for index in logless:
                offers[index].last_resort += sections
    return offers


def _benchmark_of(series: Series) -> tuple[str, str]:
    """A key that is the same for all ranks and workers of one benchmark."""
    return series.folder, "" if series.is_worker else series.stem


def _identify_sections(logs: Sequence[OfferedLog]) -> None:
    identities: dict[object, int] = {}
    for offered in logs:
        for each in offered.log.sections:
            content = offered.folder, each.format, each.title, each.rank, each.round, each.sequence, *each.names
            each.identity = identities.setdefault(content, len(identities))


def folders_above(directory: str) -> Iterator[str]:
    while directory:
        yield directory
        directory = directory.rpartition("/")[0]
    yield ""
