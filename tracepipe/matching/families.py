"""Where no call can speak, lists of kernels that differ only by absences are one list, and their union is right."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from tracepipe.matching.alignment import Placement, place, spliced
from tracepipe.matching.shapes import Entry

Launches = Counter[tuple[str, tuple[int, ...]]]

_MOST_FAMILIES = 64
"""Beyond so many different lists the work is plainly varied, and comparing each with each would be quadratic."""


class Variant:
    """One list, in whatever order, and the places where it was seen: (round, launch, launches in that round)."""

    def __init__(self, entries: list[Entry], launches: Launches) -> None:
        self.entries = entries
        self.launches = launches
        self.places: list[tuple[int, int, int]] = []


class Family:
    """`whole` is the union of its members, in launch order."""

    def __init__(self, founder: Variant) -> None:
        self.members = [founder]
        self.whole = founder.entries
        self.launches = founder.launches
        self.places = list(founder.places)

    def lacks(self, variant: Variant) -> int:
        """How many of the family's launches the variant does not have."""
        return (self.launches - variant.launches).total()

    def admit(self, variant: Variant) -> bool:
        """Refuses a list that has something else in place of a kernel: that is other work, not an absence."""
        if added := variant.launches - self.launches:
            absent = self.launches - variant.launches
            if variant.launches.total() - added.total() <= added.total() + absent.total():
                return False
            absences, _ = differences(self.whole, variant.entries, added, absent)
            if len(absences) < added.total() or any(absence.opposite for absence in absences):
                return False
            inserted = defaultdict(list)
            for absence in absences:
                inserted[absence.at].append(absence.entry)
            self.whole, self.launches = spliced(self.whole, inserted, {}), self.launches + added
        self.members.append(variant)
        self.places += variant.places
        return True

    def is_loss(self, variant: Variant) -> bool:
        """A much shorter list that recurs is likelier to be other work, unless it is the whole list less its head."""
        if 2 * self.lacks(variant) <= self.launches.total() or len(variant.places) == 1 or len(self.members) > 1:
            return True
        tail = self.whole[len(self.whole) - len(variant.entries) :]
        return [(each.key, each.grid) for each in tail] == [(each.key, each.grid) for each in variant.entries]


class Variants:
    """Finds a list's variant."""

    def __init__(self) -> None:
        self._by_order: dict[tuple[Entry, ...], Variant] = {}
        self._by_counts: dict[frozenset[object], Variant] = {}

    def __iter__(self) -> Iterator[Variant]:
        return iter(self._by_counts.values())

    def find(self, entries: list[Entry]) -> Variant:
        if (variant := self._by_order.get(order := tuple(entries))) is None:
            launches: Launches = Counter()
            for entry, count in Counter(entries).items():
                launches[entry.key, entry.grid] += count
            variant = self._by_counts.setdefault(frozenset(launches.items()), Variant(entries, launches))
            self._by_order[order] = variant
        return variant


def find_families(variants: Iterable[Variant], related: Callable[[Family, Variant], bool]) -> dict[Variant, Family]:
    waiting = sorted(variants, key=lambda variant: (-len(variant.entries), -len(variant.places)))
    families: list[Family] = []
    while waiting and len(families) < _MOST_FAMILIES:
        families.append(family := Family(waiting.pop(0)))
        size = 0
        while size < len(family.whole):  # a fuller union may explain a list that was refused
            size = len(family.whole)
            waiting = [variant for variant in waiting if not (related(family, variant) and family.admit(variant))]
    return {member: family for family in [*families, *map(Family, waiting)] for member in family.members}


def differences(entries: list[Entry], expected: list[Entry], lacking: Launches, surplus: Launches) -> Placement:
    return place(entries, expected, by_key(lacking), by_key(surplus))


def by_key(launches: Launches) -> Counter[str]:
    counts = Counter[str]()
    for (key, _), count in launches.items():
        counts[key] += count
    return counts
