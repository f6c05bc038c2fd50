"""A series, once read, as one benchmark for each rank, with its rounds numbered."""

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from tracepipe.catalogue.series import RoundFile, Series
from tracepipe.traces.rounds import FileRounds
from tracepipe.traces.trace import Trace


class ReadFile(NamedTuple):
    file: RoundFile
    trace: Trace
    content: FileRounds


class Member(Struct):
    """The lists `rounds` (indexes in the batch), `numbers` and `origins` have an item for each round."""

    series: Series
    rank: int | None
    files: list[ReadFile]
    temporary: list[RoundFile]
    rounds: list[int]
    numbers: list[int]
    origins: list[ReadFile]
    has_file_numbers: bool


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
    # With several ranks among them, bare numbers such as trace_0 and trace_1 were the ranks.
    has_numbers = not (series.bare_numbers and len(ranks) > 1)
    return [
        _member(series, rank, own, temporary if index == 0 else [], has_numbers)
        for index, (rank, own) in enumerate(by_rank.items())
    ]


def _member(
    series: Series, rank: int | None, files: list[ReadFile], temporary: list[RoundFile], has_numbers: bool
) -> Member:
    origins = [read for read in files for _ in read.content.rounds]
    rounds = [index for read in files for index in read.content.rounds]
    by_file = [read.file.number if has_numbers else None for read in origins]
    numbers = _usable(by_file) or _usable([number for read in files for number in read.content.numbers or [None]])
    return Member(series, rank, files, temporary, rounds, numbers or list(range(len(rounds))), origins, has_numbers)


def _usable(numbers: list[int | None]) -> list[int] | None:
    known = [number for number in numbers if number is not None]
    return known if len(set(known)) == len(numbers) else None
