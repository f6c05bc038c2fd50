"""What a reader says of one trace file, apart from its rows."""

from typing import NamedTuple

from msgspec import Struct, structs

from tracepipe.model import Environment, Finding, LeadIn

LEAD_IN_KEY = "tracepipe_lead_in"
OTHER_THREADS_KEY = "tracepipe_other_threads"
"""The top-level keys that the recorder adds to a trace."""


class Marker(NamedTuple):
    """A range that may be a round. Times are the file's microseconds."""

    ts: float
    dur: float
    name: str
    on_device: bool
    process: int | str | None

    @property
    def is_profiler_step(self) -> bool:
        return self.name.startswith("ProfilerStep")


class Damage(Struct, frozen=True):
    """Bytes that were not valid. If `serious`, device events or calls may have been among them."""

    offset: int
    problem: str
    serious: bool


class Metadata(Struct, frozen=True):
    """`other_threads` are the ids of the threads that ran before the recorder began the round.

    `clock_origin_ns` is the Unix time from which the trace's times count.
    """

    rank: int | None = None
    world_size: int | None = None
    environment: Environment = Environment()
    lead_in: LeadIn | None = None
    other_threads: tuple[int, ...] = ()
    clock_origin_ns: int = 0


NO_METADATA = Metadata()


class Notes(Struct, frozen=True):
    """What only a reader can say of its format: findings, and what to do about a lost record or an empty round."""

    findings: tuple[Finding, ...] = ()
    advice: str = ""


_NO_NOTES = Notes()


class Trace:
    """One profiler session. `is_trace` is false for a file in which no trace could be found.

    `other_content` says what such a file is, if it is sound and simply something else.

    Unless it `may_hold_loops`, it is not cut at flushes.
    """

    def __init__(self) -> None:
        self.markers: list[Marker] = []
        self.damage: list[Damage] = []
        self.metadata = NO_METADATA
        self.is_trace = True
        self.other_content = ""
        self.may_hold_loops = True
        self.notes = _NO_NOTES

    @property
    def rows(self) -> int:
        """How many device events and calls it holds."""
        raise NotImplementedError

    def reject(self, other_content: str) -> None:
        """The damage counts only if the file stands where a round should."""
        self.is_trace, self.other_content = False, other_content
        self.add_damage(0, f"it is {other_content}", serious=True)

    @property
    def spoiled(self) -> bool:
        return bool(self.damage) and any(damage.serious for damage in self.damage)

    def add_damage(self, offset: int, problem: str, serious: bool) -> None:
        """Keeps the first place of each problem."""
        if all(damage.problem != problem for damage in self.damage):
            self.damage.append(Damage(offset, problem, serious))

    def add_metadata(self, metadata: Metadata) -> None:
        """Fills in what is not known yet."""
        known = self.metadata
        if known is NO_METADATA:
            self.metadata = metadata
            return
        ranked = metadata if known.rank is None else known
        environment = merged_environment(known.environment, metadata.environment)
        notes = known.lead_in or metadata.lead_in, known.other_threads or metadata.other_threads
        origin = known.clock_origin_ns or metadata.clock_origin_ns
        self.metadata = Metadata(ranked.rank, ranked.world_size, environment, *notes, origin)


def merged_environment(first: Environment, second: Environment) -> Environment:
    """The first, with its blanks filled from the second."""
    return Environment(*(a or b for a, b in zip(structs.astuple(first), structs.astuple(second), strict=True)))
