"""One call launches a whole graph, so a lost node shows only against other replays of the same graph."""

from collections import Counter, defaultdict
from itertools import pairwise

from tracepipe.matching.alignment import spliced
from tracepipe.matching.families import Family, Variant, Variants, differences, find_families
from tracepipe.matching.mending import missing
from tracepipe.matching.shapes import Entry, Shape
from tracepipe.traces.table import Origin

_RARE, _VERY_RARE = 3, 8
"""Whole replays for each odd one."""
_LITTLE = 0.1

Replay = tuple[int, int, Variant | None]
"""Where a graph launch's entries start and stop, and their variant unless nothing of it was recorded."""


def mend_graphs(shapes: list[Shape]) -> bool:
    """Inserts the nodes that replays lack. Returns whether any replay was held against another."""
    if not any(shape.has_graphs for shape in shapes):
        return False
    variants = Variants()
    replays = {shape: _replays(shape, variants) for shape in shapes}
    families = find_families(variants, _same_graph)
    at_slot: dict[tuple[int, int], set[Family]] = defaultdict(set)
    for variant, family in families.items():
        for _, ordinal, launches in variant.places:
            at_slot[ordinal, launches].add(family)
    every_family = set(families.values())

    for shape, launches_of_shape in replays.items():
        inserted: dict[int, list[Entry]] = defaultdict(list)
        replaced: dict[int, list[Entry]] = {}
        for ordinal, (start, stop, found) in enumerate(launches_of_shape):
            if found is None:
                if len(candidates := at_slot.get((ordinal, len(launches_of_shape)), every_family)) == 1:
                    (family,) = candidates
                    replaced[start] = [missing(node, Origin.GRAPH_GAP, "unrecorded", "rounds") for node in family.whole]
                continue
            family, nodes = families[found], shape.entries[start:stop]
            if len(family.places) == 1:
                shape.lone_nodes += nodes
            elif len(nodes) < len(family.whole):
                for absence in differences(nodes, family.whole, family.launches - found.launches, Counter()).absences:
                    inserted[start + absence.at].append(missing(absence.entry, Origin.NODE, "unrecorded", "rounds"))
        if inserted or replaced:
            shape.update(spliced(shape.entries, inserted, replaced))
    return any(len(family.places) > 1 for family in every_family)


def _replays(shape: Shape, variants: Variants) -> list[Replay]:
    entries = shape.entries
    heads = {entry for entry in shape.tally if entry.origin is not Origin.NODE}
    edges = [index for index, entry in enumerate(entries) if entry in heads]
    replays: list[Replay] = [
        (start, stop, variants.find(entries[start:stop]) if entries[start].recorded else None)
        for start, stop in pairwise([*edges, len(entries)])
        if entries[start].origin in (Origin.FIRST_NODE, Origin.GRAPH_GAP)
    ]
    for ordinal, (_, _, variant) in enumerate(replays):
        if variant is not None:
            variant.places += [(round_, ordinal, len(replays)) for round_ in shape.rounds]
    return replays


def _same_graph(family: Family, variant: Variant) -> bool:
    """One graph can be a part of another, as the first and last pieces of a model are, so likeness is not enough."""
    if family.launches.keys().isdisjoint(variant.launches):
        return False
    if (graph := variant.entries[0].graph) and family.whole[0].graph:
        return graph == family.whole[0].graph
    per_round = Counter(round_ for round_, _, _ in variant.places)
    is_in_every_round = len({per_round[round_] for round_, _, _ in family.places + variant.places}) == 1
    slots = {place[1:] for place in variant.places}
    if not is_in_every_round and any(place[1:] in slots for place in family.places):
        return family.is_loss(variant)  # it stands where other rounds have the fuller list
    if is_in_every_round and len(per_round) > 1 and len(slots) * len(per_round) == len(variant.places):
        return False  # every round replays it at the same places
    return _is_odd_replay(family, variant)


def _is_odd_replay(family: Family, variant: Variant) -> bool:
    """Whether it is a rare one among many replays, and lacks little or is the only other graph of its round."""
    rarity = len(family.places) / len(variant.places)
    if rarity < _RARE or _is_periodic(variant):
        return False
    if family.lacks(variant) <= max(1, len(family.whole) * _LITTLE):
        return True
    round_, _, launches = variant.places[0]
    return rarity >= _VERY_RARE and sum(place[0] == round_ for place in family.places + variant.places) == launches


def _is_periodic(variant: Variant) -> bool:
    """Whether it recurs at even steps all through a round, as a graph of its own does in a loop."""
    first_round, _, launches = variant.places[0]
    ordinals = sorted(ordinal for round_, ordinal, _ in variant.places if round_ == first_round)
    return {(after - before) * len(ordinals) for before, after in pairwise(ordinals)} == {launches}
