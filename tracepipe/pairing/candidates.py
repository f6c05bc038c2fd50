"""Finds the log sections that each benchmark may pair with, going only by paths and names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tracepipe.catalogue.series import Series
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.logs.reader import Log, Section
from tracepipe.pairing.pools import Pool


class CandidateLogs(Struct):
    """The sections that one benchmark may pair with.

    `own` sections are named after it, and belong to it even if it ran none of their kernels. `pools` hold the sections
    that are named after no benchmark, with the pool of the nearest folder first. `last_resort` holds the logs that
    cannot belong to any other benchmark, and is used only if nothing else fits.
    """

    own: list[Section]
    pools: list[Pool]
    last_resort: list[Section]


class FoundLog(Struct):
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


def find_candidate_logs(series: Sequence[Series], logs: Sequence[FoundLog], titles: TitleIndex) -> list[CandidateLogs]:
    """Gives a `CandidateLogs` for each series. Also fills in each log's `audience` and each section's `identity`."""
    _identify_sections(logs)
    candidates_by_series = [CandidateLogs([], [], []) for _ in series]
    by_folder = defaultdict(list)
    for found_log in logs:
        by_folder[None if found_log.is_given else found_log.folder].append(found_log)
    below: dict[str | None, list[int]] = defaultdict(list)
    for index, each in enumerate(series if logs else ()):
        for folder in by_folder.keys() & {None, *folders_above(each.directory)}:
            below[folder].append(index)

    ownerless: dict[str | None, list[Section]] = defaultdict(list)
    for folder in sorted(by_folder, key=lambda folder: (folder is not None, -len(folder or ""))):
        audience, unclaimed, likely = set(below[folder]), list[Section](), defaultdict(list)
        for found_log in by_folder[folder]:
            found_log.audience, unclaimed_before = audience, len(unclaimed)
            for section in found_log.log.sections:
                named = audience if found_log.is_for_all else audience & titles.find(section.title or found_log.stem)
                # A file that is only named like the folder may hold any output. It is tried first, but has to fit.
                if not (section.title or found_log.is_for_all):
                    named_alike, named = named, {index for index in named if series[index].stem == found_log.stem}
                    for index in named_alike - named:
                        likely[index].append(section)
                if section.is_tentative:
                    named = set()
                for index in named:
                    candidates_by_series[index].own.append(section)
                unclaimed += [] if named else [section]
            if len(unclaimed) - unclaimed_before == len(found_log.log.sections) and not found_log.names_a_benchmark(
                titles
            ):
                ownerless[folder] += [section for section in found_log.log.sections if not section.is_tentative]
        for index, sections in likely.items():
            candidates_by_series[index].pools.append(Pool(sections))
        if unclaimed:
            pool = Pool(unclaimed)
            for index in audience:
                candidates_by_series[index].pools.append(pool)

    for folder, sections in ownerless.items():
        logless = [index for index in below[folder] if not candidates_by_series[index].own]
        if len({_benchmark_of(series[index]) for index in logless}) == 1:
            for index in logless:
                candidates_by_series[index].last_resort += sections
    return candidates_by_series


def _benchmark_of(series: Series) -> tuple[str, str]:
    """A key that is the same for all ranks and workers of one benchmark."""
    return series.folder, "" if series.is_worker else series.stem


def _identify_sections(logs: Sequence[FoundLog]) -> None:
    identities: dict[object, int] = {}
    for found_log in logs:
        for each in found_log.log.sections:
            content = found_log.folder, each.format, each.title, each.rank, each.round, each.sequence, *each.names
            each.identity = identities.setdefault(content, len(identities))


def folders_above(directory: str) -> Iterator[str]:
    while directory:
        yield directory
        directory = directory.rpartition("/")[0]
    yield ""
