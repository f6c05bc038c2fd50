"""What a reader says of one trace file, apart from its rows."""

from typing import NamedTuple

from msgspec import Struct, structs

from tracepipe.model import Environment, Finding, LeadIn

LEAD_IN_KEY = "tracepipe_lead_in"
"""The top-level key under which the recorder describes the lead-in in a trace."""
OTHER_THREADS_KEY = "tracepipe_other_threads"
"""The top-level key under which the recorder lists the threads that were already running."""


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
    """What a trace says about the process and the machine that it was recorded on."""

    rank: int | None = None
    world_size: int | None = None
    environment: Environment = Environment()
    lead_in: LeadIn | None = None
    other_threads: tuple[int, ...] = ()
    """The ids of the threads that were already running when the recorder began the round."""
    clock_origin_ns: int = 0
    """The Unix time from which the trace's times count."""


NO_METADATA = Metadata()


class Notes(Struct, frozen=True):
    """The findings that are particular to a trace's format, and its advice for a lost record or an empty round."""

    findings: tuple[Finding, ...] = ()
    advice: str = ""


_NO_NOTES = Notes()


class Trace:
    """One profiler session, as a reader found it.

    `is_trace` is false for a file in which no trace could be found. If such a file is undamaged and simply something
    else, `other_content` says what it is. `may_hold_loops` says whether the trace may be cut into rounds at L2 flushes.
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
        """Notes that the file is not a trace. The damage is reported only if a round was expected in its place."""
        self.is_trace, self.other_content = False, other_content
        self.add_damage(0, f"it is {other_content}", serious=True)

    @property
    def has_serious_damage(self) -> bool:
        """Whether damage may have hidden device events or calls."""
        return bool(self.damage) and any(damage.serious for damage in self.damage)

    def add_damage(self, offset: int, problem: str, serious: bool) -> None:
        """Notes a problem. Only the first offset of each problem is kept."""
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
    """Returns the first environment, with its unknown fields taken from the second."""
    return Environment(*(a or b for a, b in zip(structs.astuple(first), structs.astuple(second), strict=True)))
