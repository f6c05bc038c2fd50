"""The names by which a report knows its benchmarks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from tracepipe.catalogue.series import Series

DEFAULT_WORKER = re.compile(r".+_[0-9]+(?=$|\.)")
"""torch's `<host>_<pid>`, which differs in every run."""


def benchmark_names(members: Sequence[tuple[Series, int | None]], label: str) -> list[str]:
    """A name for each series and rank. No two of one rank are the same."""
    neighbours: dict[str, list[tuple[Series, int | None]]] = defaultdict(list)
    for series, rank in members:
        neighbours[series.folder].append((series, rank))
    shared = {folder for folder, group in neighbours.items() if _are_workers_of_one_run(group)}

    names, uses = [], Counter[tuple[str, int | None]]()
    for series, rank in members:
        if manifest := series.manifest:
            parts = [series.folder.rpartition("/")[0], manifest.name + f" (run {manifest.run})" * (manifest.run > 1)]
        else:
            parts = [series.folder, "" if series.folder in shared else series.stem]
        name = "/".join(filter(None, parts)) or label
        uses[name, rank] += 1
        names.append(name if uses[name, rank] == 1 else f"{name} ({uses[name, rank]})")
    return names


def _are_workers_of_one_run(group: list[tuple[Series, int | None]]) -> bool:
    if len(group) == 1:
        return group[0][0].is_worker and (group[0][1] is not None or bool(DEFAULT_WORKER.fullmatch(group[0][0].stem)))
    ranks = {rank for _, rank in group}
    has_own_stems = len({series.stem for series, _ in group}) > 1 and all(series.rank is None for series, _ in group)
    return None not in ranks and len(ranks) == len(group) and (has_own_stems or all(s.is_worker for s, _ in group))
