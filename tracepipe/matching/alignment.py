"""Places the differences that counts have already decided."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from tracepipe.matching.shapes import Entry


class Absence(NamedTuple):
    """An expected entry that belongs before index `at`, or, if it is `opposite`, in place of the entry there."""

    entry: Entry
    at: int
    opposite: bool


class Placement(NamedTuple):
    absences: list[Absence]
    surplus: list[int]


def place(
    entries: Sequence[Entry],
    expected: Sequence[Entry],
    lacking: Mapping[str, int],
    surplus: Mapping[str, int],
    scope: Container[str] | None = None,
) -> Placement:
    """Which expected entries are the lacking ones, and which entries are the surplus. Only keys in scope align."""
    from rapidfuzz.distance import Levenshtein

    aligned = {
        entry
        for entry in set(entries)
        if entry.fault != "unexpected" and (scope is None or not entry.key or entry.key in scope)
    }
    indexes = [index for index, entry in enumerate(entries) if entry in aligned]
    symbols = _symbols(aligned, set(expected))
    ours = [symbols[entries[index]] for index in indexes]
    theirs = list(map(symbols.__getitem__, expected))
    indexes.append(len(entries))

    absences, strays = [], []
    # With a hint the search is banded: its time grows with length times differences.
    hint = sum(lacking.values()) + sum(surplus.values()) + 1
    for edit in Levenshtein.editops(theirs, ours, score_hint=hint):
        if edit.tag != "insert":
            absences.append(Absence(expected[edit.src_pos], indexes[edit.dest_pos], edit.tag == "replace"))
        if edit.tag != "delete":
            strays.append(indexes[edit.dest_pos])

    # A moved entry is both absent and stray. Prefer absences that face a gap, or that nothing elsewhere answers.
    moved = Counter(symbols[entries[index]] for index in strays)
    absent = Counter(symbols[absence.entry] for absence in absences)
    by_evidence = sorted(
        range(len(absences)),
        key=lambda i: (
            moved[symbol := symbols[absences[i].entry]] >= absent[symbol],
            not (absences[i].opposite and not entries[absences[i].at].key),
        ),
    )
    strays.sort(key=lambda index: absent[symbol := symbols[entries[index]]] >= moved[symbol])
    chosen = _first_of_each([(absences[i].entry.key, i) for i in by_evidence], lacking)
    return Placement([absences[i] for i in chosen], _first_of_each([(entries[i].key, i) for i in strays], surplus))


def spliced(
    entries: Sequence[Entry], inserted: Mapping[int, list[Entry]], replaced: Mapping[int, list[Entry]]
) -> list[Entry]:
    """The entries, with some inserted before an index and some put in place of one."""
    result: list[Entry] = []
    done = 0
    for index in sorted(inserted.keys() | replaced.keys()):
        result += entries[done:index]
        result += inserted.get(index, ())
        result += replaced.get(index, ())
        done = index + (index in replaced)
    result += entries[done:]
    return result


def _symbols(ours: set[Entry], theirs: set[Entry]) -> dict[Entry, int]:
    """Grids tell a repeated kernel's launches apart, where both sides agree on them."""
    our_grids, their_grids = _grids(ours), _grids(theirs)
    agreed = {key for key, grids in our_grids.items() if grids <= their_grids[key] or grids >= their_grids[key]}
    numbers: dict[object, int] = {}
    return {
        entry: numbers.setdefault((entry.key, entry.grid if entry.key and entry.key in agreed else ()), len(numbers))
        for entry in ours | theirs
    }


def _grids(entries: set[Entry]) -> dict[str, set[tuple[int, ...]]]:
    grids = defaultdict(set)
    for entry in entries:
        grids[entry.key].add(entry.grid)
    return grids


def _first_of_each(candidates: list[tuple[str, int]], wanted: Mapping[str, int]) -> list[int]:
    left = dict(wanted)
    chosen = []
    for key, candidate in candidates:
        if left.get(key, 0) > 0:
            left[key] -= 1
            chosen.append(candidate)
    return sorted(chosen)
