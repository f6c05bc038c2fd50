"""Splits a series that has been read into one benchmark for each rank and label, and numbers their rounds."""

from collections import defaultdict
from collections.abc import Container
from itertools import pairwise

from msgspec import Struct

from tracepipe.catalogue.series import RoundFile, Series
from tracepipe.traces.marks import Mark
from tracepipe.traces.rounds import FileRounds
from tracepipe.traces.trace import Trace

_UNMARKED = [Mark()]
_MOST_RUNS = 4
_PLAUSIBLE_UNIX_NS = range(1_500_000_000 * 10**9, 4_000_000_000 * 10**9)
"""The Unix times from 2017 to 2096."""


class ReadFile(Struct, eq=False, gc=False):
    """A trace that has been read, with the file that it came from and the rounds that it holds."""

    file: RoundFile
    trace: Trace
    content: FileRounds

    @property
    def start_ns(self) -> int:
        return self.trace.metadata.clock_origin_ns + self.content.first_start

    @property
    def end_ns(self) -> int:
        """The time at which the trace's last call or device event began."""
        return self.trace.metadata.clock_origin_ns + self.content.last_start

    @property
    def recorded_ns(self) -> int | None:
        """The Unix time at which the recording ended, or None if the trace's clock is not Unix time."""
        return self.end_ns if self.end_ns in _PLAUSIBLE_UNIX_NS else None


class RoundSet(Struct):
    """One benchmark on one rank: the files and rounds of a series that belong to it."""

    series: Series
    stem: str
    rank: int | None
    label: str
    """The name of its marked ranges if the files hold several benchmarks, or else ""."""
    is_first: bool
    """Whether it is the first benchmark in its files. Only that one reports what belongs to no round."""
    files: list[ReadFile]
    rounds: list[int]
    """The index of each of its rounds among all rounds of the batch."""
    numbers: list[int]
    """The number that reports show for each round."""
    phases: list[str]
    """The phase of each round, such as `decode`, or ""."""
    origins: list[ReadFile]
    """The file that each round came from."""
    has_file_numbers: bool
    """Whether a number in a file's name is a round, and not a rank or a part of the benchmark's name."""
    has_stated_numbers: bool
    """Whether `numbers` come from file names or marks. Otherwise the rounds were counted from 0."""
    temporary: list[RoundFile] = []
    """The `.tmp` files of exports that never finished."""
    earlier_run: list[ReadFile] = []
    """The files that an earlier run left in the same folder. They are not analysed."""


def why_no_round(file: RoundFile, trace: Trace, numbers_of_traces: Container[int | None] | None) -> str | None:
    """Returns the reason to skip a file, or None if it counts as a round, even a damaged one.

    `numbers_of_traces` holds the numbers of the files in its series that are traces, or is None if no file is.
    """
    if trace.is_trace:
        return None
    if trace.other_content and (numbers_of_traces is None or file.number is None or file.number in numbers_of_traces):
        return trace.other_content
    is_among_rounds = file.number is not None and numbers_of_traces is not None
    return None if file.certain or is_among_rounds else trace.other_content or trace.damage[0].problem


def round_sets_of(series: Series, files: list[ReadFile]) -> list[RoundSet]:
    """Returns a benchmark for each rank and label in the files of a series."""
    temporary = [file for file in series.files if file.is_temporary]
    manifest = series.manifest
    ranks = {read.trace.metadata.rank for read in files} - {None}
    by_rank: dict[int | None, list[ReadFile]] = defaultdict(list)
    if len(ranks) > 1:
        for read in files:
            by_rank[read.trace.metadata.rank].append(read)
    elif files or temporary or (manifest and (manifest.progress or manifest.selection)):
        stated = manifest.rank if manifest and manifest.rank is not None else series.rank
        by_rank[next(iter(ranks), stated)] = files
    # If the files hold several ranks, the numbers in names like trace_0 and trace_1 are ranks and not rounds. The
    # exception is merged files, which each hold several ranks.
    has_numbers = not (series.bare_numbers and len(ranks) > 1) or len(files) > len(series.files)
    round_sets: list[RoundSet] = []
    for rank, all_own in by_rank.items():
        own, earlier = _last_run(all_own) if has_numbers and not series.selection else (all_own, [])
        labelled = _round_sets_by_label(series, series.stem, rank, own, has_numbers)
        labelled[0].earlier_run = earlier
        round_sets += labelled
    if round_sets:
        round_sets[0].temporary = temporary
    return round_sets


def file_by_file(round_sets: list[RoundSet]) -> list[RoundSet]:
    """Splits the benchmarks of one series and rank again, so that each file is a benchmark and not a round."""
    first = round_sets[0]
    files = sorted([*first.files, *first.earlier_run], key=lambda read: read.file.number or 0)
    return [
        each for read in files for each in _round_sets_by_label(first.series, read.file.stem, first.rank, [read], False)
    ]


def _round_sets_by_label(
    series: Series, stem: str, rank: int | None, files: list[ReadFile], has_numbers: bool
) -> list[RoundSet]:
    round_sets = []
    for index, (label, rounds) in enumerate(_by_label(files).items()):
        origins = [read for read, _, _ in rounds]
        by_file = [read.file.number if has_numbers else None for read in origins]
        numbers = _usable(by_file) or _usable([mark.number for _, _, mark in rounds])
        round_set = RoundSet(
            series=series,
            stem=stem,
            rank=rank,
            label=label,
            is_first=index == 0,
            files=files if index == 0 else list(dict.fromkeys(origins)),
            rounds=[round_ for _, round_, _ in rounds],
            numbers=numbers or list(range(len(rounds))),
            phases=[mark.phase for _, _, mark in rounds],
            origins=origins,
            has_file_numbers=has_numbers,
            has_stated_numbers=numbers is not None,
        )
        round_sets.append(round_set)
    return round_sets


def _last_run(files: list[ReadFile]) -> tuple[list[ReadFile], list[ReadFile]]:
    """Returns the files of the last run, and the files that an earlier run left behind.

    A run that overwrites a longer one leaves that run's highest-numbered files. Their timestamps show that they were
    recorded before the last run began.
    """
    timed = [read for read in files if read.file.number is not None and read.content.last_start]
    timed.sort(key=lambda read: read.end_ns)
    numbers = [read.file.number or 0 for read in timed]
    restarts = [at for at in range(1, len(timed)) if numbers[at] <= numbers[at - 1]]
    # Rounds that overlap in time, or whose numbers are in no order, were recorded in parallel by one run.
    if not 0 < len(restarts) < _MOST_RUNS or any(after.start_ns <= before.end_ns for before, after in pairwise(timed)):
        return files, []
    earlier, last = timed[: restarts[-1]], numbers[restarts[-1] :]
    is_one_round_again = len(last) == 1 and last[0] > min(numbers)
    has_holes = any(last[0] < number < last[-1] for number in set(numbers).difference(last))
    if is_one_round_again or has_holes or len(set(numbers)) == 1:
        return files, []
    left = set(earlier)
    return [read for read in files if read not in left], [read for read in files if read in left]


def _by_label(files: list[ReadFile]) -> dict[str, list[tuple[ReadFile, int, Mark]]]:
    """Groups the files' rounds by the label of their marks. With fewer than two labels, all go under ""."""
    rounds = [
        (read, index, mark)
        for read in files
        for index, mark in zip(
            read.content.rounds,
            [each.mark for each in read.content.pieces.rounds] if read.content.pieces else _UNMARKED,
            strict=True,
        )
    ]
    if len({mark.label for _, _, mark in rounds} - {""}) < 2:
        return {"": rounds}
    by_label = defaultdict(list)
    for each in rounds:
        by_label[each[2].label].append(each)
    return by_label


def _usable(numbers: list[int | None]) -> list[int] | None:
    """Returns the numbers if all are known and distinct, or else None."""
    known = [number for number in numbers if number is not None]
    return known if len(set(known)) == len(numbers) else None
