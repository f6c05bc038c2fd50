"""Aligns two lists of launches, to find where the missing and extra ones belong. Their numbers are already known."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from tracepipe.observing.observations import Launch
from tracepipe.observing.parts import Identify
from tracepipe.witnesses.suspicions import Absence

Wanted = Mapping[Any, int]
_GAP = -1


class Placement(NamedTuple):
    absences: list[Absence]
    surplus: list[int]


def place(
    ours: Sequence[Launch], theirs: Sequence[Launch], identify: Identify, lacking: Wanted, surplus: Wanted
) -> Placement:
    """Finds which of their launches are the `lacking` ones, and which of ours are the `surplus`.

    Where there is a choice, a lacking launch is placed in a gap.
    """
    from rapidfuzz.distance import Levenshtein

    our_symbols, their_symbols = _symbols(ours, theirs, identify)
    absences, strays = [], []
    # With a hint, the time grows with the length times the number of differences, and not with the length squared.
    hint = sum(lacking.values()) + sum(surplus.values()) + 1
    for edit in Levenshtein.editops(their_symbols, our_symbols, score_hint=hint):
        tag, source, at = edit.tag, edit.src_pos, edit.dest_pos
        if tag != "insert" and their_symbols[source] != _GAP:
            absences.append(Absence(source, at, tag == "replace" and our_symbols[at] == _GAP))
        if tag != "delete" and our_symbols[at] != _GAP:
            strays.append(at)

    # A launch that only moved is absent in one place and stray in another. Prefer launches that did not move, and gaps.
    moved, absent = Counter(our_symbols[at] for at in strays), Counter(their_symbols[each.source] for each in absences)
    absences.sort(key=lambda each: (moved[symbol := their_symbols[each.source]] >= absent[symbol], not each.in_gap))
    strays.sort(key=lambda at: absent[our_symbols[at]] >= moved[our_symbols[at]])
    chosen = _first_of_each([identify(theirs[each.source]) for each in absences], lacking)
    beyond = _first_of_each([identify(ours[at]) for at in strays], surplus)
    return Placement(sorted(absences[index] for index in chosen), sorted(strays[index] for index in beyond))


def _symbols(ours: Sequence[Launch], theirs: Sequence[Launch], identify: Identify) -> tuple[list[int], list[int]]:
    """Numbers the launches of both lists.

    A kernel's launches get different numbers for different grids, if one list has all the grids that the other has for
    it.
    """
    distinct = set(ours), set(theirs)
    our_grids, their_grids = (_grids(each, identify) for each in distinct)
    agreed = {key for key, grids in our_grids.items() if grids <= their_grids[key] or grids >= their_grids[key]}
    numbers: dict[object, int] = {}
    symbols = {}
    for launch in distinct[0] | distinct[1]:
        key = identify(launch)
        identity = key, launch.grid if key in agreed else ()
        symbols[launch] = _GAP if launch.is_gap else numbers.setdefault(identity, len(numbers))
    return list(map(symbols.__getitem__, ours)), list(map(symbols.__getitem__, theirs))


def _grids(launches: set[Launch], identify: Identify) -> dict[Hashable, set[tuple[int, ...]]]:
    grids = defaultdict(set)
    for launch in launches:
        if not launch.is_gap:
            grids[identify(launch)].add(launch.grid)
    return grids


def _first_of_each(keys: list[Hashable], wanted: Wanted) -> list[int]:
    """The indexes of the first occurrences of each key, as many as are `wanted` of it."""
    left, chosen = dict(wanted), []
    for index, key in enumerate(keys):
        if left.get(key, 0) > 0:
            left[key] -= 1
            chosen.append(index)
    return chosen
