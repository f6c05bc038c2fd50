"""Works out which benchmarks of several runs are the same benchmark."""

import posixpath
from collections.abc import Iterator, Sequence

Identity = tuple[str, int | None]
"""A benchmark's name and rank."""


def common_identities(runs: Sequence[Sequence[Identity]], may_be_lone: bool = True) -> Iterator[Sequence[Identity]]:
    """Yields, for each run, the names and ranks that its benchmarks have in the last run.

    A benchmark that the last run lacks keeps its own name. If `may_be_lone` is set and every run has only one
    benchmark, those are taken to be the same whatever their names.
    """
    last, known = runs[-1], set(runs[-1])
    last_folder = _top_folder(last)
    are_lone = may_be_lone and all(len({name for name, _ in run}) == 1 for run in runs)
    for run in runs:
        if known.issuperset(run):
            yield run
            continue
        folder = _top_folder(run)
        namings = [run, [(last_folder + name.removeprefix(folder), rank) for name, rank in run]]
        if are_lone:
            namings.append(last if len(run) == len(last) == 1 else [(last[0][0], rank) for _, rank in run])
        yield max(namings, key=lambda identities: len(known.intersection(identities)))


def _top_folder(run: Sequence[Identity]) -> str:
    """Returns the folder that all names of a run start with, such as the top folder of an archive."""
    shared = posixpath.commonprefix([name.partition("[")[0] for name, _ in run])
    return shared[: shared.rfind("/") + 1]
