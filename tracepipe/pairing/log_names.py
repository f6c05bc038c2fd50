"""Reads a rank and a round from a log's path, if the names of the traces and of the other logs bear them out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tracepipe.catalogue.file_names import parse_folder, parse_name
from tracepipe.catalogue.series import Series
from tracepipe.logs.reader import Log
from tracepipe.pairing.candidates import FoundLog, folders_above


class _Name(NamedTuple):
    """A log's path, taken apart. `folder` is `directory` without any last parts that only name a rank or a round."""

    directory: str
    folder: str
    stem: str
    rank: int | None
    round: int | None


class LogNames:
    """`paths` are those of all text files, because a round or a rank that launched nothing also leaves a log."""

    def __init__(self, series: Sequence[Series], paths: Iterable[str]) -> None:
        self._all_series = series
        self._series_below: dict[str, list[Series]] = defaultdict(list)
        for each in series:
            for folder in folders_above(each.directory):
                self._series_below[folder].append(each)
        self._rounds: dict[tuple[str, str, int | None], set[int | None]] = defaultdict(set)
        self._ranks: dict[tuple[str, str], set[int | None]] = defaultdict(set)
        for name in map(_parse, paths):
            self._rounds[name.folder, name.stem, name.rank].add(name.round)
            self._ranks[name.folder, name.stem].add(name.rank)
        self._one_for_each_round: dict[_Name, bool] = {}

    def found_log(self, log: Log, is_given: bool = False, is_for_all: bool = False) -> FoundLog:
        """Places a log among the benchmarks. Sections that state no rank or round get those in the log's path."""
        name = _parse(log.path)
        has_traces_beside_it = name.round is None and name.directory in self._series_below
        folder = name.directory if has_traces_beside_it else name.folder
        series = self._all_series if is_given else self._series_below.get(folder, [])
        stem, rank = name.stem, name.rank
        if rank is not None:
            stem, rank = self._stem_and_rank(name, series)
        is_round_certain = name.round is not None and self._is_one_for_each_round(name, series)
        for section in log.sections:
            section.is_tentative &= not (is_given or "launch" in name.stem.lower())
            section.rank = rank if section.rank is None else section.rank
            if section.round is None and name.round is not None:
                if is_round_certain:
                    section.round = name.round
                elif not section.exact:  # the list of one call holds for every round that makes the call
                    section.round, section.round_hint = name.round, f"{name.folder}/{name.stem}"
        is_numbered = name.round is not None or rank is not None
        return FoundLog(log, folder, stem, is_given, is_for_all, (name.folder, stem) if is_numbered else None)

    def _stem_and_rank(self, name: _Name, series: Sequence[Series]) -> tuple[str, int | None]:
        """Decides whether a number such as that in `lora_rank8.log` is the rank of a process.

        It is not if a benchmark has that whole name, or if nothing else shows that there is such a process.
        """
        whole_stem = "_".join(filter(None, [name.stem, f"rank{name.rank}"]))
        if any(each.stem == whole_stem for each in series):
            return whole_stem, None
        ranks = {each.rank for each in series}
        has_logs_of_other_ranks = len(self._ranks[name.folder, name.stem] - {None}) > 1
        # Traces whose names have no rank may state one inside.
        traces_may_state_it = None in ranks and (name.rank == 0 or len(series) > 1)
        is_a_process = not name.stem or name.rank in ranks or has_logs_of_other_ranks or traces_may_state_it
        return name.stem, name.rank if is_a_process else None

    def _is_one_for_each_round(self, name: _Name, series: Sequence[Series]) -> bool:
        """Whether some benchmark has a log named like this one for each of its traces.

        If the benchmark has only one trace, the log must also be named like that trace.
        """
        name = name._replace(directory="", round=None)
        if name not in self._one_for_each_round:
            numbers = self._rounds[name.folder, name.stem, name.rank] - {None}
            self._one_for_each_round[name] = any(
                (len(each.files) > 1 or name.stem == each.stem) and all(file.number in numbers for file in each.files)
                for each in series
                if each.files
            )
        return self._one_for_each_round[name]


def _parse(path: str) -> _Name:
    directory, _, file_name = path.rpartition("/")
    name = parse_name(file_name)
    folder, folder_rank, folder_round = parse_folder(directory)
    rank = folder_rank if name.rank is None else name.rank
    return _Name(directory, folder, name.stem, rank, folder_round if name.round is None else name.round)
