"""Holds rounds against the lists of a log."""

from collections import Counter, defaultdict
from statistics import median_low

from msgspec import Struct

from tracepipe.matching.fitting import Expected
from tracepipe.matching.mending import mend
from tracepipe.matching.pairing import LaunchList
from tracepipe.matching.shapes import Counts, Entry, Shape, excess
from tracepipe.matching.spill import reclaim_from_log
from tracepipe.names import aliases, spelling
from tracepipe.traces.table import Origin


class Listed(Struct):
    """The keys that a log lists, and the launches of every round that it should list and does not."""

    keys: set[str]
    unlisted: Counts


def mend_from_logs(shapes: list[Shape], launch_lists: list[LaunchList]) -> tuple[list[Shape], Listed]:
    """A shape is split if its rounds have different lists."""
    lists = {expected for each in launch_lists for expected in each.lists.values()}
    keys = _shared_keys({name for expected in lists for name in expected.names}, shapes)
    wanted = {expected: _counts(expected, keys) for expected in lists}
    listed = Listed({key for counts in wanted.values() for key in counts}, {})
    if len(lists) > len(launch_lists) or any(
        len(each.lists) < sum(len(s.rounds) for s in shapes) for each in launch_lists
    ):
        shapes = [twin for shape in shapes for twin in _split(shape, launch_lists)]

    full_names = _full_names(shapes)
    for launch_list in launch_lists:
        covered = {shape: expected for shape in shapes if (expected := launch_list.lists.get(shape.rounds[0]))}
        scope = {key for expected in set(covered.values()) for key in wanted[expected]}
        for shape, expected in covered.items():
            if shape.spilled:
                reclaim_from_log(shape, [keys[name] for name in expected.names], wanted[expected])
        if all(shape.counts == wanted[expected] for shape, expected in covered.items()):
            continue
        is_closed = not any(each.partial for each in launch_lists)
        surplus = {
            shape: _surplus(shape, wanted[expected], scope, listed.keys if is_closed else None)
            for shape, expected in covered.items()
        }
        steady = _steady(surplus, scope)
        if sum(len(shape.rounds) for shape in covered) < 2 and is_closed:
            steady = {key: count for key, count in steady.items() if key not in scope or _beside_graph(covered)}
        listed.unlisted.update(steady if is_closed else {})
        models = _models(covered, wanted, scope, steady)
        for shape, expected in covered.items():
            lacking, stray = excess(wanted[expected], shape.counts), excess(surplus[shape], steady)
            if not (lacking or stray):
                continue
            model = models.get(frozenset(wanted[expected].items()))
            if model is not None and excess(model.counts, shape.counts) == lacking:
                mend(shape, model.expected, lacking, stray, "log")  # the unlisted kernels help to place a loss
            else:
                entries = model.expected if model else _entries(expected, keys, full_names)
                mend(
                    shape, [entry for entry in entries if entry.key in scope], lacking, stray, "log", scope.union(stray)
                )
    return shapes, listed


def _shared_keys(logged: set[str], shapes: list[Shape]) -> dict[str, str]:
    """Gives a logged name, and each kernel that it may mean, one key: the least specific name that is logged."""
    spelled = {spelling(name): name for name in sorted(logged)}

    def key(name: str) -> str:
        for alias in aliases(name):
            if alias in spelled:
                return spelled[alias]
        return name

    recorded = {entry.name for shape in shapes for entry in (*shape.tally, *shape.spilled) if entry.name}
    keys = {name: key(name) for name in recorded}
    for shape in shapes:
        shape.rekey(keys)
    return {name: key(name) for name in logged}


def _counts(expected: Expected, keys: dict[str, str]) -> Counts:
    return dict(Counter(map(keys.__getitem__, expected.names)))


def _split(shape: Shape, launch_lists: list[LaunchList]) -> list[Shape]:
    groups = defaultdict(list)
    for index in shape.rounds:
        groups[tuple(each.lists.get(index) for each in launch_lists)].append(index)
    return [shape] if len(groups) == 1 else [shape.for_rounds(rounds) for rounds in groups.values()]


def _surplus(shape: Shape, wanted: Counts, scope: set[str], all_listed: set[str] | None) -> Counts:
    """Launches beyond the list. Kernels that no log names are among them unless `all_listed` is None; copies never."""
    others = set()
    if all_listed is not None:
        others = {entry.key for entry in shape.tally if not entry.memory and entry.key not in all_listed}
    return {key: count for key, count in excess(shape.counts, wanted).items() if key in scope or key in others}


def _steady(surplus: dict[Shape, Counts], scope: set[str]) -> Counts:
    """The surplus that belongs to the work. Were it only what all rounds have, a short one would condemn the whole."""
    working = sorted((shape for shape in surplus if not shape.is_empty), key=lambda shape: shape.rounds[0])
    rounds = [shape for shape in working for _ in shape.rounds]
    with_calls = [shape for shape in rounds if shape.has_calls and Origin.GRAPH_GAP not in shape.gaps]
    steady = {}
    for key in {key for shape in working for key in surplus[shape]}:
        counts = [surplus[shape].get(key, 0) for shape in rounds]
        count = median_low(counts)
        if with_calls:  # three rounds in four must have it, or a gap for it
            possible = [surplus[shape].get(key, 0) + shape.gaps.get(Origin.KERNEL_GAP, 0) for shape in with_calls]
            count = min(count, sorted(possible)[len(possible) // 4])
        elif key not in scope:  # any round may hide a gap, so the first will do, or any two
            count = max(counts[0], *sorted(counts)[-2:-1], 0)
        if count:
            steady[key] = count
    return steady


def _beside_graph(covered: dict[Shape, Expected]) -> bool:
    """A graph's list says nothing of the launches round the graph."""
    return any(shape.has_graphs for shape in covered)


def _models(
    covered: dict[Shape, Expected], wanted: dict[Expected, Counts], scope: set[str], steady: Counts
) -> dict[frozenset[tuple[str, int]], Shape]:
    """By a list's counts, a round that equals it, if there is one: it knows the grids that a log does not."""
    models = {}
    for shape, expected in covered.items():
        if (counts := frozenset(wanted[expected].items())) not in models and not excess(wanted[expected], shape.counts):
            beyond = excess(shape.counts, wanted[expected])
            if not scope.intersection(excess(beyond, steady)):
                models[counts] = shape
    return models


def _full_names(shapes: list[Shape]) -> dict[str, str]:
    """The recorded name of each key that stands for one kernel only."""
    names = defaultdict(set)
    for entry in {entry for shape in shapes for entry in shape.tally if entry.recorded}:
        names[entry.key].add(entry.name)
    return {key: min(each) for key, each in names.items() if len(each) == 1}


def _entries(expected: Expected, keys: dict[str, str], full_names: dict[str, str]) -> list[Entry]:
    launches = expected.launches
    entries = {
        (name, grid): Entry(
            full_names.get(keys[name], name), keys[name], None, False, name.startswith(("Memcpy ", "Memset ")), grid
        )
        for name, grid in set(launches)
    }
    return list(map(entries.__getitem__, launches))
