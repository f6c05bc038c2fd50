"""A series, once read, as one benchmark for each rank and label, with its rounds numbered."""

from collections import defaultdict

from msgspec import Struct

from tracepipe.catalogue.series import RoundFile, Series
from tracepipe.traces.marks import Mark
from tracepipe.traces.rounds import FileRounds
from tracepipe.traces.trace import Trace

_UNMARKED = [Mark()]
_PLAUSIBLE_UNIX_NS = range(1_500_000_000 * 10**9, 4_000_000_000 * 10**9)
"""From 2017 to 2096."""


class ReadFile(Struct, eq=False, gc=False):
    file: RoundFile
    trace: Trace
    content: FileRounds

    @property
    def recorded_ns(self) -> int | None:
        """The Unix time at which the recording ended, unless the trace's clock counts from something else."""
        time = self.trace.metadata.clock_origin_ns + self.content.last_start
        return time if time in _PLAUSIBLE_UNIX_NS else None


class Member(Struct):
    """`rounds` are indexes in the batch. The lists `numbers`, `phases` and `origins` have an item for each.

    Where labels share files, the one that `is_first` reports what belongs to no round. Unless `has_stated_numbers`,
    the rounds were simply counted.
    """

    series: Series
    rank: int | None
    label: str
    is_first: bool
    files: list[ReadFile]
    temporary: list[RoundFile]
    rounds: list[int]
    numbers: list[int]
    phases: list[str]
    origins: list[ReadFile]
    has_file_numbers: bool
    has_stated_numbers: bool


def is_round(file: RoundFile, trace: Trace) -> bool:
    """JSON that is no trace is skipped, but a file named like a round that cannot be read is a damaged round."""
    return trace.is_trace or (file.certain and bool(trace.damage))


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
    for rank, own in by_rank.items():
        for index, (label, rounds) in enumerate(_by_label(own).items()):
            origins = [read for read, _, _ in rounds]
            by_file = [read.file.number if has_numbers else None for read in origins]
            numbers = _usable(by_file) or _usable([mark.number for _, _, mark in rounds])
            member = Member(
                series=series,
                rank=rank,
                label=label,
                is_first=index == 0,
                files=own if index == 0 else list(dict.fromkeys(origins)),
                temporary=[] if members else temporary,
                rounds=[round_ for _, round_, _ in rounds],
                numbers=numbers or list(range(len(rounds))),
                phases=[mark.phase for _, _, mark in rounds],
                origins=origins,
                has_file_numbers=has_numbers,
                has_stated_numbers=numbers is not None,
            )
            members.append(member)
    return members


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
