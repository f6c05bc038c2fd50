"""A series, once read, as one benchmark for each rank and label, with its rounds numbered."""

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
"""From 2017 to 2096."""


class ReadFile(Struct, eq=False, gc=False):
    file: RoundFile
    trace: Trace
    content: FileRounds

    @property
    def start_ns(self) -> int:
        return self.trace.metadata.clock_origin_ns + self.content.first_start

    @property
    def end_ns(self) -> int:
        """When its last launch began."""
        return self.trace.metadata.clock_origin_ns + self.content.last_start

    @property
    def recorded_ns(self) -> int | None:
        """The Unix time at which the recording ended, unless the trace's clock counts from something else."""
        return self.end_ns if self.end_ns in _PLAUSIBLE_UNIX_NS else None


class Member(Struct):
    """`rounds` are indexes in the batch. The lists `numbers`, `phases` and `origins` have an item for each.

    Where labels share files, the one that `is_first` reports what belongs to no round. Unless `has_stated_numbers`,
    the rounds were simply counted. `earlier_run` has the files that another run left among them, which play no part.
    """

    series: Series
    stem: str
    rank: int | None
    label: str
    is_first: bool
    files: list[ReadFile]
    rounds: list[int]
    numbers: list[int]
    phases: list[str]
    origins: list[ReadFile]
    has_file_numbers: bool
    has_stated_numbers: bool
    temporary: list[RoundFile] = []
    earlier_run: list[ReadFile] = []


def why_no_round(file: RoundFile, trace: Trace, numbers_of_traces: Container[int | None] | None) -> str | None:
    """None if the file counts as a round, though it may be a damaged one.

    `numbers_of_traces` are those of the files of its series that are traces, or None if no file is.
    """
    if trace.is_trace:
        return None
    if trace.other_content and (numbers_of_traces is None or file.number is None or file.number in numbers_of_traces):
        return trace.other_content
    is_among_rounds = file.number is not None and numbers_of_traces is not None
    return None if file.certain or is_among_rounds else trace.other_content or trace.damage[0].problem


def members_of(series: Series, files: list[ReadFile]) -> list[Member]:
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
    # With several ranks among them, bare numbers such as trace_0 and trace_1 were the ranks, unless each file has all.
    has_numbers = not (series.bare_numbers and len(ranks) > 1) or len(files) > len(series.files)
    members: list[Member] = []
    for rank, all_own in by_rank.items():
        own, earlier = _last_run(all_own) if has_numbers and not series.selection else (all_own, [])
        labelled = _members_by_label(series, series.stem, rank, own, has_numbers)
        labelled[0].earlier_run = earlier
        members += labelled
    if members:
        members[0].temporary = temporary
    return members


def file_by_file(members: list[Member]) -> list[Member]:
    """The members of one series and rank, if each of their files is a benchmark and its bare number no round."""
    first = members[0]
    files = sorted([*first.files, *first.earlier_run], key=lambda read: read.file.number or 0)
    return [
        each for read in files for each in _members_by_label(first.series, read.file.stem, first.rank, [read], False)
    ]


def _members_by_label(
    series: Series, stem: str, rank: int | None, files: list[ReadFile], has_numbers: bool
) -> list[Member]:
    members = []
    for index, (label, rounds) in enumerate(_by_label(files).items()):
        origins = [read for read, _, _ in rounds]
        by_file = [read.file.number if has_numbers else None for read in origins]
        numbers = _usable(by_file) or _usable([mark.number for _, _, mark in rounds])
        member = Member(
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
        members.append(member)
    return members


def _last_run(files: list[ReadFile]) -> tuple[list[ReadFile], list[ReadFile]]:
    """A shorter run that was written over a longer one leaves the other's files, which their clocks give away.

    Returns the files of the last run, and those that were all recorded before it began.
    """
    timed = [read for read in files if read.file.number is not None and read.content.last_start]
    timed.sort(key=lambda read: read.end_ns)
    numbers = [read.file.number or 0 for read in timed]
    restarts = [at for at in range(1, len(timed)) if numbers[at] <= numbers[at - 1]]
    # Rounds in no order at all were recorded side by side, and so were rounds that overlap.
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
    """With one label or none, all rounds are the series' own benchmark, and that needs no label."""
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
    known = [number for number in numbers if number is not None]
    return known if len(set(known)) == len(numbers) else None
