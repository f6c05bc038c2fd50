"""An event launched before a round's first call is spill-over, unless a witness shows it to be the round's head."""

from collections import Counter

from tracepipe.matching.shapes import Counts, Shape, excess
from tracepipe.traces.table import Origin


def reclaim_from_peers(shapes: list[Shape]) -> None:
    """The window can cut a call off and keep its kernel. Then the round, with that kernel, equals a whole one."""
    if len(shapes) < 2 or not any(shape.spilled for shape in shapes):
        return
    fullest = max(shapes, key=lambda shape: len(shape.entries))
    keys = [entry.key for entry in fullest.entries]
    for shape in shapes:
        holes = len(keys) - len(shape.entries)
        if 0 < holes <= len(shape.spilled) and [entry.key for entry in shape.spilled[-holes:] + shape.entries] == keys:
            _reclaim(shape, len(shape.spilled) - holes)


def reclaim_from_log(shape: Shape, expected: list[str], wanted: Counts) -> None:
    """Takes back the events that fill holes at the head of the list."""
    lacking = excess(wanted, shape.counts)
    holes = sum(lacking.values()) - shape.gaps.get(Origin.KERNEL_GAP, 0)
    head = Counter(expected[: sum(lacking.values())]) & Counter(lacking)
    kept = len(shape.spilled)
    for index in reversed(range(len(shape.spilled))):
        key = shape.spilled[index].key
        if holes <= 0 or (key in wanted and not head[key]):
            break
        if key in wanted:
            head[key] -= 1
            holes, kept = holes - 1, index
    _reclaim(shape, kept)


def _reclaim(shape: Shape, kept: int) -> None:
    shape.update(shape.spilled[kept:] + shape.entries)
    shape.spilled = shape.spilled[:kept]
