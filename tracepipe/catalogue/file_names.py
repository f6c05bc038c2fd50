"""What a file's name says: its benchmark, round, rank and time."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice, pairwise

from msgspec import Struct

from tracepipe.files.source import COMPRESSION_SUFFIX

_START = r"(?:^|[-_. ])"
_END = r"(?=$|[-_. ])"
_SUFFIX = re.compile(
    r"(?P<tensorboard>\.pt\.trace)?(?:\.trace)?(?:(?P<json>\.json)|\.[a-z]{2,6}|\.[a-z]+-rep|\.sqlite3)?"
    rf"(?:{COMPRESSION_SUFFIX})?(?P<tmp>\.tmp)?$",
    re.I,
)
LOG_NAME = re.compile(rf"\.(?:log|err|dot|jsonl|ndjson)(?:{COMPRESSION_SUFFIX})?$", re.I)
_ROUND = re.compile(_START + r"(?:round|iter|iteration|step|rep)[-_ ]?([0-9]{1,18})" + _END, re.I)
_RANK = re.compile(_START + r"(?:rank[-_]?|(?-i:TP-))([0-9]{1,9})" + _END, re.I)
"""SGLang calls a rank TP-N."""
PARALLEL_TOKEN = re.compile(_START + r"(?:tp|dp|pp|ep|cp|dcp|gpu|device|cuda)[-_]?[0-9]{1,5}" + _END, re.I)
"""Matches a token such as `tp1` or `gpu0`. It gives a process's place in a parallel job, or the job's size."""
DEVICE_WORD = re.compile(_START + r"(?:gpu|device|cuda)$", re.I)
COUNTER_WORD = re.compile(r"(?:trace|run|prof|profile|session|trial|sample|repeat|epoch|(?<![a-z])[irt])$", re.I)
VARIANT_WORD = re.compile(_START + r"(?:v|ver|version|tp|dp|pp|ep|cp|bs|batch|size|layers?|stage)$", re.I)
"""Matches the words, such as `v` or `batch`, whose following number is never a round."""
_EPOCH_TIME = r"(?:1[5-9]|2[0-4])[0-9]{11,17}|1[5-9][0-9]{8}(?:\.[0-9]+)?"
_CALENDAR_TIME = r"20[0-9]{2}(?:[-_]?[0-9]{2}){2}[-_T ]?[0-9]{2}(?:[-_:]?[0-9]{2}){2}"
_TIMESTAMP = re.compile(f"{_START}({_EPOCH_TIME}|{_CALENDAR_TIME}){_END}")
_TRAILING_NUMBER = re.compile(r"(.*?)[-_. ]?([0-9]{1,18})")
_MOST_HOLES = 10_000


class FileName(Struct, frozen=True, gc=False):
    """The parts of a file's name.

    `stem` is what remains without the suffixes, round, rank and timestamp. In a TensorBoard name, that is the worker.
    """

    stem: str
    round: int | None
    rank: int | None
    timestamp: str
    is_json: bool
    is_tensorboard: bool
    is_temporary: bool

    @property
    def is_round(self) -> bool:
        """Whether the name alone says that this is a trace."""
        return self.is_json and (self.round is not None or self.is_tensorboard)


@lru_cache(4096)
def parse_name(name: str) -> FileName:
    suffix = _SUFFIX.search(name)
    assert suffix is not None  # every part of it is optional
    stem, timestamp = _take(_TIMESTAMP, name[: suffix.start()])
    stem, rank = _take(_RANK, stem)
    stem, round_ = _take(_ROUND, stem)
    return FileName(
        stem.strip("-_. "),
        int(round_) if round_ else None,
        int(rank) if rank else None,
        timestamp,
        bool(suffix["json"]),
        bool(suffix["tensorboard"]),
        bool(suffix["tmp"] or suffix[0].endswith(".tmp")),
    )


def parse_folder(folder: str) -> tuple[str, int | None, int | None]:
    """Splits a folder such as `gemm/rank0/round3` into `gemm`, the rank and the round. Absent numbers are None."""
    rank = round_ = None
    while True:
        parent, _, last = folder.rpartition("/")
        if rank is None and (match := _RANK.fullmatch(last)):
            rank = int(match[1])
        elif round_ is None and (match := _ROUND.fullmatch(last)):
            round_ = int(match[1])
        else:
            return folder, rank, round_
        folder = parent


def trailing_number(stem: str) -> tuple[str, int] | None:
    match = _TRAILING_NUMBER.fullmatch(stem) if stem[-1:].isdigit() else None
    return (match[1], int(match[2])) if match else None


def look_like_rounds(numbers: Iterable[int]) -> bool:
    """Whether numbers in file names look like rounds and not sizes: they count up from 0 or 1 with few holes."""
    distinct = set(numbers)
    span = max(distinct) - min(distinct) + 1
    return min(distinct) <= 1 and (span - len(distinct)) * 4 < span


def holes(numbers: Iterable[int]) -> list[int]:
    """Returns the numbers that are missing from an evenly spaced sequence, such as 6 from 2, 4, 8, 10."""
    ordered = sorted(set(numbers))
    if len(ordered) < 3 or ordered[-1] - ordered[0] < len(ordered):
        return []
    steps = Counter(after - before for before, after in pairwise(ordered))
    stride = min(steps)
    absent = (ordered[-1] - ordered[0]) // stride + 1 - len(ordered)
    is_common = steps[stride] * 2 > steps.total() or absent < len(ordered)
    if not is_common or any(step % stride for step in steps) or _are_bursts(ordered, stride):
        return []
    skipped = (number for before, after in pairwise(ordered) for number in range(before + stride, after, stride))
    return list(islice(skipped, _MOST_HOLES))


def _are_bursts(ordered: list[int], stride: int) -> bool:
    """Whether the numbers come in equal, evenly spaced runs, as a profiler's schedule gives them.

    A few lost files could also leave such a pattern. So the runs must be many, or far apart, or start after the steps
    that a schedule skips.
    """
    starts = [0, *(index for index in range(1, len(ordered)) if ordered[index] - ordered[index - 1] > stride)]
    lengths = {stop - start for start, stop in pairwise([*starts, len(ordered)])}
    periods = {ordered[after] - ordered[before] for before, after in pairwise(starts)}
    if len(lengths) != 1 or len(periods) != 1 or lengths == {1}:
        return False
    return len(starts) > 3 or ordered[0] > stride or min(periods) > 4 * min(lengths) * stride


def _take(token: re.Pattern[str], stem: str) -> tuple[str, str]:
    """Returns the stem without the last match of `token`, and that match's value, or "" if there is none."""
    if matches := list(token.finditer(stem)):
        return stem[: matches[-1].start()] + stem[matches[-1].end() :], matches[-1][1]
    return stem, ""
