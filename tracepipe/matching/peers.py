"""Holds rounds against each other. They are not a vote: the majority can be the faulty ones."""

from collections import Counter

from tracepipe.matching.alignment import spliced
from tracepipe.matching.families import Family, Launches, Variant, Variants, by_key, differences, find_families
from tracepipe.matching.mending import mend
from tracepipe.matching.shapes import Counts, Shape, excess
from tracepipe.options import Ignored
from tracepipe.traces.table import Origin


def mend_from_peers(shapes: list[Shape], ignored: Ignored) -> list[list[Shape]]:
    """Returns the shapes grouped by the work that they did. More than one group means that the work varies."""
    if len(shapes) < 2:
        return [shapes]
    working = [shape for shape in shapes if not shape.is_empty]
    if not all(shape.has_calls for shape in working):
        _mend_to_unions(working, ignored)
    counts = {shape: _timed(shape, ignored) for shape in shapes}
    voters = [shape for shape in working if Origin.GRAPH_GAP not in shape.gaps] or working
    groups = _grouped(voters, counts)
    reference = groups[0] if len(groups) == 1 else None
    if reference is None and any(shape.has_calls for shape in working):
        reference = _reference(groups, counts)
    if reference is None:
        return _grouped(working, counts) + [[shape] for shape in shapes if shape.is_empty]

    model = max(reference, key=lambda shape: (not shape.gaps, len(shape.rounds)))
    for shape in shapes:
        if counts[shape] != counts[model]:
            lacking, surplus = excess(counts[model], counts[shape]), excess(counts[shape], counts[model])
            mend(shape, model.expected, lacking, surplus, "rounds")
    return [shapes]


def _timed(shape: Shape, ignored: Ignored) -> Counts:
    """Ignored kernels change no time, so they do not make one round's work differ from another's."""
    counts = dict(shape.counts)
    for entry, count in shape.tally.items():
        if entry.key and entry.fault != "unexpected" and ignored(entry.name):
            counts[entry.key] -= count
    return {key: count for key, count in counts.items() if count}


def _grouped(shapes: list[Shape], counts: dict[Shape, Counts]) -> list[list[Shape]]:
    groups: dict[frozenset[tuple[str, int]], list[Shape]] = {}
    for shape in shapes:
        groups.setdefault(frozenset(counts[shape].items()), []).append(shape)
    return list(groups.values())


def _reference(groups: list[list[Shape]], counts: dict[Shape, Counts]) -> list[Shape] | None:
    """The list that two rounds share and all others are a part of; else the one that most rounds have."""

    def rounds(group: list[Shape]) -> int:
        return sum(len(shape.rounds) for shape in group)

    fullest = max(groups, key=lambda group: sum(counts[group[0]].values()))
    if rounds(fullest) >= 2 and not any(excess(counts[group[0]], counts[fullest[0]]) for group in groups):
        return fullest
    commonest = max(groups, key=rounds)
    return commonest if 2 * rounds(commonest) > sum(map(rounds, groups)) else None


def _mend_to_unions(shapes: list[Shape], ignored: Ignored) -> None:
    """Mends the rounds without calls. Those with calls have their say, but answer to their calls."""
    variants = Variants()
    found = {
        shape: variants.find([entry for entry in shape.expected if entry.key and not ignored(entry.name)])
        for shape in shapes
    }
    for shape, variant in found.items():
        variant.places += [(round_, 0, 1) for round_ in shape.rounds]
    families = find_families(variants, _same_work)
    for family in set(families.values()):
        _drop_one_offs(family)
    for shape, variant in found.items():
        family = families[variant]
        if family.launches != variant.launches and not shape.has_calls:
            wanted, own = by_key(family.launches), by_key(variant.launches)
            mend(shape, family.whole, excess(wanted, own), excess(own, wanted), "rounds")


def _same_work(family: Family, variant: Variant) -> bool:
    if family.launches.keys().isdisjoint(variant.launches):
        return False
    ratios = {variant.launches[launch] / count for launch, count in family.launches.items()}
    is_fewer_iterations = len(family.launches) > 1 and len(ratios) == 1 and max(ratios) <= 0.75
    return not is_fewer_iterations and family.is_loss(variant)


def _drop_one_offs(family: Family) -> None:
    """Among three or more rounds, what one later round alone has is unexpected. Often only the first is whole."""
    if len(family.places) < 3 or len(family.members) < 2:
        return
    first = min(family.places)
    top, second = Launches(), Launches()
    for member in family.members:
        trusted = len(member.places) > 1 or first in member.places
        second |= member.launches if trusted else top & member.launches
        top |= member.launches
    if one_offs := family.launches - second:
        usual = max(family.members, key=lambda member: (not member.launches - second, len(member.entries)))
        strays = differences(family.whole, usual.entries, Counter(), one_offs).surplus
        family.whole, family.launches = spliced(family.whole, {}, {index: [] for index in strays}), second
