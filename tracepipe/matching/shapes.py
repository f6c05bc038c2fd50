"""A round as a list of launches. Rounds with the same list share one shape, and are matched once."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from tracepipe.model import Fault, Witness
from tracepipe.traces.rounds import ORIGIN_BITS
from tracepipe.traces.table import Origin, Site

Counts = dict[str, int]
GAPS = frozenset({Origin.KERNEL_GAP, Origin.MEMORY_GAP, Origin.GRAPH_GAP})
NODES = frozenset({Origin.FIRST_NODE, Origin.NODE})
_ORIGINS = tuple(Origin)


class Entry(Struct, eq=False, gc=False):
    """A launch. Equal launches are one object, so a long round is a list of few entries.

    `key` is what it is counted by: its name, or a log's less specific one. A gap that nobody named has neither.
    `origin` is None if only a witness knows of it.
    """

    name: str
    key: str
    origin: Origin | None
    recorded: bool
    memory: bool = False
    grid: tuple[int, ...] = ()
    graph: int = 0
    fault: Fault | None = None
    witness: Witness | None = None


class Shape:
    """`rounds` are indexes among the benchmark's rounds. `counts` leaves out unnamed and unexpected entries."""

    __slots__ = ("counts", "entries", "gaps", "has_calls", "is_empty", "lone_nodes", "rounds", "spilled", "tally")

    def __init__(self, entries: list[Entry], spilled: list[Entry], has_calls: bool, rounds: list[int]) -> None:
        self.spilled = spilled
        self.has_calls = has_calls
        self.rounds = rounds
        self.lone_nodes: list[Entry] = []
        self.update(entries)

    def update(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.tally = Counter(entries)
        self.recount()

    def recount(self) -> None:
        self.counts: Counts = {}
        self.gaps: dict[Origin | None, int] = {}
        self.is_empty = True
        for entry, count in self.tally.items():
            if entry.recorded:
                self.is_empty = False
            if not entry.key:
                self.gaps[entry.origin] = self.gaps.get(entry.origin, 0) + count
            elif entry.fault != "unexpected":
                self.counts[entry.key] = self.counts.get(entry.key, 0) + count

    def rekey(self, keys: Mapping[str, str]) -> None:
        for entry in (*self.tally, *self.spilled):
            entry.key = keys.get(entry.name, entry.name)
        self.recount()

    def for_rounds(self, rounds: list[int]) -> "Shape":
        twin = Shape(self.entries, self.spilled, self.has_calls, rounds)
        twin.lone_nodes = self.lone_nodes
        return twin

    @property
    def expected(self) -> list[Entry]:
        """What this shape vouches for."""
        return [entry for entry in self.entries if entry.fault != "unexpected"]

    @property
    def has_graphs(self) -> bool:
        return any(entry.origin in NODES for entry in self.tally)


def shapes_of(rounds: Iterable[tuple[int, bytes, bool]], sites: Sequence[Site]) -> list[Shape]:
    """From each round's index, signature and whether calls can speak for it."""
    groups: dict[tuple[bytes, bool], list[int]] = {}
    for index, signature, has_calls in rounds:
        groups.setdefault((signature, has_calls), []).append(index)
    known: dict[int, Entry] = {}
    shapes = []
    for (signature, has_calls), indexes in groups.items():
        codes = array("i", signature)
        for code in set(codes).difference(known):
            known[code] = _entry(sites[code >> ORIGIN_BITS], _ORIGINS[code & (1 << ORIGIN_BITS) - 1])
        entries = list(map(known.__getitem__, codes))
        spilled = 0
        while spilled < len(entries) and entries[spilled].origin is Origin.SPILLOVER:
            spilled += 1
        shapes.append(Shape(entries[spilled:], entries[:spilled], has_calls, indexes))
    return shapes


def excess(counts: Mapping[str, int], other: Mapping[str, int]) -> Counts:
    """What the first has more of."""
    return {key: more for key, count in counts.items() if (more := count - other.get(key, 0)) > 0}


def _entry(site: Site, origin: Origin) -> Entry:
    if origin not in GAPS:
        return Entry(site.name, site.name, origin, True, site.memory, site.grid, site.graph)
    if origin is Origin.KERNEL_GAP and site.kernel:
        return Entry(site.kernel, site.kernel, origin, False, False, site.grid, 0, "unrecorded", "launch_calls")
    return Entry("", "", origin, False, origin is Origin.MEMORY_GAP)
