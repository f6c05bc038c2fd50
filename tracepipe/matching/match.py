"""The witnesses, in order."""

from collections.abc import Sequence

from msgspec import Struct

from tracepipe.matching.gaps import name_gaps
from tracepipe.matching.graphs import mend_graphs
from tracepipe.matching.listed import Listed, mend_from_logs
from tracepipe.matching.offers import Offer
from tracepipe.matching.pairing import Pairing, pair
from tracepipe.matching.peers import mend_from_peers
from tracepipe.matching.shapes import Entry, Shape
from tracepipe.matching.spill import reclaim_from_peers
from tracepipe.model import Witness
from tracepipe.options import Ignored
from tracepipe.traces.table import Origin


class Match(Struct):
    """A benchmark's mended shapes, in groups that did the same work."""

    groups: list[list[Shape]]
    pairing: Pairing
    listed: Listed | None
    witnesses: list[Witness]

    @property
    def shapes(self) -> list[Shape]:
        return [shape for group in self.groups for shape in group]

    @property
    def is_varied(self) -> bool:
        return len(self.groups) > 1 and sum(not all(shape.is_empty for shape in group) for group in self.groups) > 1


def match(shapes: list[Shape], offer: Offer, rank: int | None, numbers: Sequence[int], ignored: Ignored) -> Match:
    reclaim_from_peers(shapes)
    replays_compared = mend_graphs(shapes)
    name_gaps(shapes)
    pairing = pair(offer, shapes, rank, numbers)
    listed = None
    if pairing.launch_lists:
        shapes, listed = mend_from_logs(shapes, pairing.launch_lists)
    groups = mend_from_peers(shapes, ignored)
    for shape in shapes:
        if shape.gaps:
            _close_gaps(shape)

    witnesses: list[Witness] = ["log"] if listed else []
    if any(shape.has_calls for shape in shapes):
        witnesses.append("launch_calls")
    if replays_compared or any(working_rounds(group) > 1 for group in groups):
        witnesses.append("rounds")
    return Match(groups, pairing, listed, witnesses)


def working_rounds(group: list[Shape]) -> int:
    return sum(len(shape.rounds) for shape in group if not shape.is_empty)


def unchecked_events(shape: Shape, group_rounds: int, listed: Listed | None) -> int:
    """How many of a round's events no call, log, other round or other replay vouches for."""
    if group_rounds > 1:
        return 0
    keys = listed.keys if listed else ()
    orphans = (count for entry, count in shape.tally.items() if entry.origin is Origin.ORPHAN and entry.key not in keys)
    return sum(orphans) + sum(node.key not in keys for node in shape.lone_nodes)


def _close_gaps(shape: Shape) -> None:
    """A launch that nobody could name is missing all the same. A copy or fill may just have had no bytes to move."""
    lost = {
        entry: Entry("", "", entry.origin, False, fault="unrecorded", witness="launch_calls")
        for entry in shape.tally
        if not entry.key
    }
    shape.update([lost.get(entry, entry) for entry in shape.entries if entry.key or not entry.memory])
