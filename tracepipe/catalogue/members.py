"""A series, once read, as one benchmark for each rank, with its rounds numbered."""

from collections import defaultdict
from typing import TypeVar

from msgspec import Struct

from tracepipe.catalogue.series import RoundFile, Series
from tracepipe.traces.rounds import FileRounds
from tracepipe.traces.trace import Trace

_T = TypeVar("_T", bound=Trace)


class ReadFile(Struct, eq=False, gc=False):
    file: RoundFile
    trace: Trace
    content: FileRounds


class Member(Struct):
    """`rounds` are indexes in the batch. The lists `numbers` and `origins` have an item for each."""

    series: Series
    rank: int | None
    files: list[ReadFile]
    temporary: list[RoundFile]
    rounds: range
    numbers: list[int]
    origins: list[ReadFile]
    has_file_numbers: bool


def is_round(file: RoundFile, trace: Trace) -> bool:
    """JSON that is no trace is skipped, but a file named like a round that cannot be read is a damaged round."""
    return trace.is_trace or (file.certain and bool(trace.damage))


def by_rank(files: list[tuple[RoundFile, _T]]) -> list[tuple[RoundFile, _T]]:
    ranks = {trace.metadata.rank for _, trace in files} - {None}
    return (
        sorted(files, key=lambda each: (each[1].metadata.rank is None, each[1].metadata.rank))
        if len(ranks) > 1
        else files
    )


def members_of(series: Series, files: list[ReadFile]) -> list[Member]:
    """The files of one rank must have been put in the table side by side, as `by_rank` orders them."""
    temporary = [file for file in series.files if file.is_temporary]
    manifest = series.manifest
    ranks = {read.trace.metadata.rank for read in files} - {None}
    ranked: dict[int | None, list[ReadFile]] = defaultdict(list)
    if len(ranks) > 1:
        for read in files:
            ranked[read.trace.metadata.rank].append(read)
    elif files or temporary or (manifest and (manifest.progress or manifest.selection)):
        stated = manifest.rank if manifest and manifest.rank is not None else series.rank
        ranked[next(iter(ranks), stated)] = files
    # With several ranks among them, bare numbers such as trace_0 and trace_1 were the ranks.
    has_numbers = not (series.bare_numbers and len(ranks) > 1)
    return [
        _member(series, rank, own, temporary if index == 0 else [], has_numbers)
        for index, (rank, own) in enumerate(ranked.items())
    ]


def _member(
    series: Series, rank: int | None, files: list[ReadFile], temporary: list[RoundFile], has_numbers: bool
) -> Member:
    origins = [read for read in files for _ in read.content.rounds]
    rounds = range(files[0].content.rounds.start, files[-1].content.rounds.stop) if files else range(0)
    by_file = [read.file.number if has_numbers else None for read in origins]
    by_marker = [n for read in files for n in (read.content.marked.numbers if read.content.marked else [None])]
    numbers = _usable(by_file) or _usable(by_marker)
    return Member(series, rank, files, temporary, rounds, numbers or list(range(len(rounds))), origins, has_numbers)


def _usable(numbers: list[int | None]) -> list[int] | None:
    known = [number for number in numbers if number is not None]
    return known if len(set(known)) == len(numbers) else None
