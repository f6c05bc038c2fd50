"""Chooses the name of each benchmark in a report."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tracepipe.catalogue.file_names import PARALLEL_TOKEN
from tracepipe.catalogue.series import Series

_HOST_AND_PID = re.compile(r".+_[0-9]+(?=$|\.)")
"""Matches torch's default name for a worker, `host_pid`, which differs in every run."""


class Unnamed(NamedTuple):
    """A benchmark on one rank that still needs a name.

    `stem` is the stem of its series, or of its file if each file of the series is a separate benchmark.
    """

    series: Series
    stem: str
    rank: int | None


def benchmark_names(benchmarks: Sequence[Unnamed], label: str) -> list[str]:
    """Returns a name for each benchmark, unique within its rank. `label` is used if nothing else gives a name."""
    neighbours, stems = defaultdict(list), _stems_without_parallel_tokens(benchmarks)
    for each in benchmarks:
        neighbours[each.series.folder].append(each)
    shared = {folder for folder, group in neighbours.items() if _are_workers_of_one_run(group)}

    names, uses = [], Counter[tuple[str, int | None]]()
    for (series, _, rank), stem in zip(benchmarks, stems, strict=True):
        if manifest := series.manifest:
            parts = [series.folder.rpartition("/")[0], manifest.name + f" (run {manifest.run})" * (manifest.run > 1)]
        else:
            parts = [series.folder, "" if series.folder in shared else stem]
        name = "/".join(filter(None, parts)) or label
        uses[name, rank] += 1
        names.append(name if uses[name, rank] == 1 else f"{name} ({uses[name, rank]})")
    return names


def _stems_without_parallel_tokens(benchmarks: Sequence[Unnamed]) -> list[str]:
    """Returns each stem without tokens such as `dp0_tp1`, which vLLM and SGLang add for a rank's place in the job.

    The tokens are dropped only if that leaves one file for each rank. In `llama_tp1` and `llama_tp2` they are sizes.
    """
    shorter = [PARALLEL_TOKEN.sub("", each.stem).strip("-_. ") for each in benchmarks]
    ranks = defaultdict(list)
    for each, stem in zip(benchmarks, shorter, strict=True):
        ranks[each.series.folder, stem].append(each)
    merged = {key for key, group in ranks.items() if _have_own_ranks(group) and len({each.stem for each in group}) > 1}
    return [
        stem if (each.series.folder, stem) in merged else each.stem
        for each, stem in zip(benchmarks, shorter, strict=True)
    ]


def _have_own_ranks(group: list[Unnamed]) -> bool:
    ranks = {each.rank for each in group}
    return None not in ranks and len(ranks) == len(group)


def _are_workers_of_one_run(group: list[Unnamed]) -> bool:
    """Whether the stems in a folder only name the workers of one benchmark, so that the folder alone names it."""
    are_workers = all(each.series.is_worker for each in group)
    if len(group) == 1:
        return are_workers and (group[0].rank is not None or bool(_HOST_AND_PID.fullmatch(group[0].stem)))
    has_own_stems = len({each.stem for each in group}) > 1 and all(each.series.rank is None for each in group)
    return _have_own_ranks(group) and (has_own_stems or are_workers)
