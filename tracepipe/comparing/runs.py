"""Pairs the benchmarks of two runs, and compares each pair."""

import posixpath
from collections.abc import Callable, Iterator

from tracepipe.comparing.model import Comparison
from tracepipe.comparing.pairs import compare_benchmarks, note_fallback, side_of
from tracepipe.model import Benchmark, Report
from tracepipe.options import Metric


def compare_runs(base: Report, new: Report, threshold: float, metric: Metric) -> Comparison:
    partners = max(_pairings(base, new), key=len)
    taken = {id(each) for pair in partners for each in pair}
    only_base, only_new = ([side_of(each) for each in run.benchmarks if id(each) not in taken] for run in (base, new))
    pairs = [note_fallback(compare_benchmarks(before, after, threshold), metric) for before, after in partners]
    return Comparison(1, threshold, pairs, only_base, only_new, base.finding_list, new.finding_list, metric)


def _pairings(base: Report, new: Report) -> Iterator[list[tuple[Benchmark, Benchmark]]]:
    """By name and rank; the same, less a folder that holds all of a run, as in an archive; or as lone benchmarks."""

    def paired(key: Callable[[Report, Benchmark], object]) -> list[tuple[Benchmark, Benchmark]]:
        known = {key(base, each): each for each in base.benchmarks}
        return [(known[key(new, each)], each) for each in new.benchmarks if key(new, each) in known]

    yield paired(lambda run, each: (each.name, each.rank))
    tops = {id(run): _top_folder(run) for run in (base, new)}
    yield paired(lambda run, each: (each.name.removeprefix(tops[id(run)]), each.rank))
    if all(len({each.name for each in run.benchmarks}) == 1 for run in (base, new)):
        yield paired(lambda run, each: each.rank if len(base.benchmarks) + len(new.benchmarks) > 2 else None)


def _top_folder(run: Report) -> str:
    shared = posixpath.commonprefix([each.name.partition("[")[0] for each in run.benchmarks])
    return shared[: shared.rfind("/") + 1]
