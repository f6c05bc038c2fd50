"""Log sections whose names match no benchmark, so that they can be paired only by the kernels that they list.

Fitting every such section to every benchmark would take quadratic time. So sections that differ only in rare kernels
form a group. They all fit a benchmark equally well, apart from those whose rare kernels it ran, and trying the first of
them gives the answer for the rest.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from tracepipe.logs.reader import Section
from tracepipe.names import aliases, logged_name, spelling
from tracepipe.pairing.fitting import Fit

_RARE = 16
"""A kernel is rare if at most this many sections list it. The value changes only the speed, never the result."""
_TRIED_OF_A_GROUP = 2
"""A round is matched differently with one graph than with several, so a group of several must not shrink to one."""

_ByKernelAndRank = dict[str, dict[int | None, list[int]]]


class Shortlist(NamedTuple):
    """The sections to try for one benchmark, in the order of the logs.

    `on_their_own` holds the identities of those that list a rare kernel of the benchmark. Each of the others stands
    for its group, which `groups` gives by the section's identity.
    """

    sections: list[Section]
    on_their_own: set[int]
    groups: dict[int, int]


class _Index(NamedTuple):
    """`groups` has the positions of each group's sections. Rare kernels lead to positions, and others to groups."""

    groups: list[list[int]]
    rare: _ByKernelAndRank
    common: _ByKernelAndRank


class Pool:
    """The sections that the benchmarks below one folder share, with one copy of each.

    `known_fits` keeps what was chosen for each recording, as many benchmarks and ranks record just the same.
    """

    def __init__(self, sections: list[Section]) -> None:
        self.sections = list({section.identity: section for section in reversed(sections)}.values())[::-1]
        self.has_ranks = any(section.rank is not None for section in sections)
        self.known_fits: dict[Hashable, dict[str, list[Fit]]] = {}
        self._unpaired: dict[int, set[int]] = {}

    def shortlist(self, names: Iterable[str], rank: int | None) -> Shortlist:
        """Takes the sections that list any of these kernels: the rank's own and the unlabelled ones, if it has any."""
        if len(self.sections) == 1:
            return Shortlist(self.sections, set(), {})
        index, spellings = self._index, {alias for name in names for alias in aliases(name)}
        places, groups = (_look_up(each, spellings, (rank, None)) for each in (index.rare, index.common))
        if rank is None or not (places or groups):
            places, groups = (_look_up(each, spellings, None) for each in (index.rare, index.common))
        stand_ins = {
            at: group
            for group in groups
            for at in islice((at for at in index.groups[group] if at not in places), _TRIED_OF_A_GROUP)
        }
        return Shortlist(
            [self.sections[at] for at in sorted(places.union(stand_ins))],
            {self.sections[at].identity for at in places},
            {self.sections[at].identity: group for at, group in stand_ins.items()},
        )

    def paired_through(self, shortlist: Shortlist, fitting: Iterable[int]) -> Iterator[int]:
        """The identities of the sections that the fitting ones stand for.

        Each is given only once, as all that matters in the end is whether some benchmark fits it.
        """
        for group in {shortlist.groups[identity] for identity in fitting if identity in shortlist.groups}:
            if group not in self._unpaired:
                self._unpaired[group] = {self.sections[at].identity for at in self._index.groups[group]}
            unpaired = self._unpaired[group]
            self._unpaired[group] = unpaired & shortlist.on_their_own
            yield from unpaired - shortlist.on_their_own

    @cached_property
    def _index(self) -> _Index:
        spelled = {name: spelling(logged_name(name)) for name in {n for each in self.sections for n in each.names}}
        kernels = [list(map(spelled.__getitem__, section.names)) for section in self.sections]
        listings = Counter(kernel for own in kernels for kernel in set(own))
        common = {kernel for kernel, count in listings.items() if count > _RARE}
        titles = Counter(section.title for section in self.sections)
        groups = defaultdict(list)
        index = _Index([], {}, {})
        for at, (section, own) in enumerate(zip(self.sections, kernels, strict=True)):
            for kernel in set(own) - common:
                index.rare.setdefault(kernel, {}).setdefault(section.rank, []).append(at)
            if not common.isdisjoint(own):
                groups[_what_decides_the_fit(section, own, common, titles[section.title] > 1)].append(at)
        for group, places in enumerate(groups.values()):
            index.groups.append(places)
            for kernel in common.intersection(kernels[places[0]]):
                index.common.setdefault(kernel, {}).setdefault(self.sections[places[0]].rank, []).append(group)
        return index


def _what_decides_the_fit(section: Section, kernels: list[str], common: set[str], shares_its_title: bool) -> Hashable:
    """All that decides how a section fits a benchmark that ran none of its rare kernels."""
    if section.round is not None:  # numbered sections are read together, so none can stand for another
        return section.identity
    numbers: dict[str, int] = {}
    pattern = [kernel if kernel in common else numbers.setdefault(kernel, len(numbers)) for kernel in kernels]
    # The sections of one test may add to each other, as the logs of two libraries do.
    test = (section.title,) if shares_its_title else ()
    return section.format, section.rank, section.exact, section.is_expected, test, section.sequence, *pattern


def _look_up(index: _ByKernelAndRank, kernels: set[str], ranks: Collection[int | None] | None) -> set[int]:
    """The entries for any of these kernels and ranks. With None for `ranks`, those for all ranks."""
    found: set[int] = set()
    for by_rank in filter(None, map(index.get, kernels)):
        for rank in by_rank if ranks is None else ranks:
            found.update(by_rank.get(rank, ()))
    return found
