"""Names the launch calls that have no device record, from the rounds that have one."""

from collections import defaultdict

from tracepipe.matching.alignment import place, spliced
from tracepipe.matching.mending import fill_gaps
from tracepipe.matching.shapes import Shape, excess
from tracepipe.traces.table import Origin

_DONORS = 8


def name_gaps(shapes: list[Shape]) -> None:
    if len(shapes) < 2 or not any(shape.gaps for shape in shapes):
        return
    ranked = sorted(shapes, key=lambda shape: (sum(shape.gaps.values()), -len(shape.rounds)))
    by_length = defaultdict(list)
    for shape in ranked:
        by_length[len(shape.entries)].append(shape)
    for shape in ranked:
        for donor in dict.fromkeys(by_length[len(shape.entries)][:_DONORS] + ranked[:2]):
            if shape.gaps.keys() - {Origin.GRAPH_GAP} and donor is not shape:
                _borrow(shape, donor)


def _borrow(shape: Shape, donor: Shape) -> None:
    """If gaps are all that differs, any of them will do. Otherwise a gap must face its kernel, in like work."""
    lacking = excess(donor.counts, shape.counts)
    unexplained = sum(lacking.values()) - sum(shape.gaps.values())
    unlike = max(0, unexplained) + max(0, sum(excess(shape.counts, donor.counts).values()) - sum(donor.gaps.values()))
    if lacking and unlike <= max(2, len(shape.entries) // 4):
        absences = place(shape.entries, donor.entries, lacking, {}).absences
        named, _ = fill_gaps(shape.entries, absences, "rounds", anywhere=unlike == 0)
        shape.update(spliced(shape.entries, {}, named))
