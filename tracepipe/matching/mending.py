"""The one way in which a witness changes a shape."""

from collections import defaultdict, deque
from collections.abc import Container, Sequence

from msgspec import structs

from tracepipe.matching.alignment import Absence, place, spliced
from tracepipe.matching.shapes import Counts, Entry, Shape
from tracepipe.model import Fault, Witness
from tracepipe.traces.table import Origin


def mend(
    shape: Shape,
    expected: Sequence[Entry],
    lacking: Counts,
    surplus: Counts,
    witness: Witness,
    scope: Container[str] | None = None,
) -> None:
    """Gives each lacking entry a gap, or else inserts it, and marks the surplus as unexpected."""
    entries = shape.entries
    absences, strays = place(entries, expected, lacking, surplus, scope)
    replaced, rest = fill_gaps(entries, absences, witness, anywhere=True)
    inserted = defaultdict(list)
    for absence in rest:
        inserted[absence.at].append(missing(absence.entry, None, _cause(shape, absence.entry, witness), witness))
    for index in strays:
        if entries[index].recorded:
            replaced[index] = [structs.replace(entries[index], fault="unexpected", witness=witness)]
    shape.update(spliced(entries, inserted, replaced))


def fill_gaps(
    entries: Sequence[Entry], absences: list[Absence], witness: Witness, anywhere: bool
) -> tuple[dict[int, list[Entry]], list[Absence]]:
    """Names the gaps that absences face and, with `anywhere`, the other gaps too. Also gives the absences left."""
    named: dict[int, list[Entry]] = defaultdict(list)

    def name(index: int, absence: Absence) -> None:
        named[index].append(missing(absence.entry, entries[index].origin, "unrecorded", witness))

    unplaced = []
    for absence in absences:
        if absence.opposite and not entries[absence.at].key and entries[absence.at].origin is _gap_kind(absence.entry):
            name(absence.at, absence)
        else:
            unplaced.append(absence)
    if not (anywhere and unplaced):
        return named, unplaced

    spare: dict[Origin | None, deque[int]] = defaultdict(deque)
    for index, entry in enumerate(entries):
        if not entry.key and index not in named:
            spare[entry.origin].append(index)
    rest = []
    for absence in unplaced:
        if gaps := spare[_gap_kind(absence.entry)]:
            name(gaps.popleft(), absence)
        elif graphs := spare[Origin.GRAPH_GAP]:  # one call stands for any number of nodes
            name(graphs[0], absence)
            graphs.rotate(-1 if len(named[graphs[0]]) * len(graphs) >= len(unplaced) else 0)
        else:
            rest.append(absence)
    return named, rest


def missing(entry: Entry, origin: Origin | None, fault: Fault, witness: Witness) -> Entry:
    return structs.replace(entry, origin=origin, recorded=False, fault=fault, witness=witness)


def _gap_kind(entry: Entry) -> Origin:
    return Origin.MEMORY_GAP if entry.memory else Origin.KERNEL_GAP


def _cause(shape: Shape, entry: Entry, witness: Witness) -> Fault:
    """`no_launch` needs calls that could have spoken for the entry, and did not."""
    if not shape.has_calls or entry.origin is Origin.ORPHAN:
        return "unrecorded"
    return "unrecorded" if witness == "log" and entry.origin is None and shape.has_graphs else "no_launch"
