"""`manifest.json`: what the recorder, or a bundle, says about the rounds in its folder."""

from typing import Literal

from msgspec import Struct

from tracepipe.model import Environment, Finding, LeadIn

MANIFEST_NAME = "manifest.json"
LAUNCH_LOG_NAME = "launches.jsonl"
FIRST_SESSION = "first_session"
"""The parameter that `tracepipe record` gives each benchmark of a script."""

Phase = Literal["setup", "running", "stopping", "export"]
Head = Literal["whole", "cut", "follows_a_loss", "exposed"]
"""What is known about a session's first device records.

They are there (`whole`), they were seen to be lost (`cut`), they must be lost because an earlier session's were
(`follows_a_loss`), or nothing shows whether they were lost (`exposed`).
"""


class Progress(Struct, frozen=True):
    """The phase that a recording has begun and not yet finished. `round` is null during warm-up."""

    round: int | None
    phase: Phase


class Selection(Struct, frozen=True):
    """Marks a folder in a bundle. Its rounds were picked from a longer run, so skipped round numbers are not a fault.

    `carried` holds the findings that the bundled traces cannot show. `heads` says, for each round, what the sessions of
    the recording process showed about its first records, including the sessions of other benchmarks. `is_expected` says
    that the launch log was given with --expect. `unbounded_rounds` are those whose start and end the original log did
    not show. `unsure_rounds` are those for which the log lists launches that may have run outside the round.
    """

    ignore: tuple[str, ...] = ()
    carried: tuple[Finding, ...] = ()
    heads: dict[int, Head] = {}
    is_expected: bool = False
    unsure_rounds: tuple[int, ...] = ()
    unbounded_rounds: tuple[int, ...] = ()


class Manifest(Struct, kw_only=True):
    """Describes one benchmark on one rank. `tracepipe_manifest` is the version of this format.

    `elapsed_ns` is how long the last warm-up call took by CUDA events. `lead_in` is the longest lead-in of any round.
    """

    tracepipe_manifest: Literal[1]
    name: str
    run: int = 1
    rank: int | None = None
    world_size: int | None = None
    params: dict[str, str] = {}
    environment: Environment = Environment()
    precision: dict[str, str] = {}
    flops: float | None = None
    io_bytes: float | None = None
    elapsed_ns: int | None = None
    lead_in: LeadIn | None = None
    progress: Progress | None = None
    selection: Selection | None = None

    @property
    def has_whole_rounds(self) -> bool:
        """Whether each trace is known to need no splitting at L2 flushes.

        A bundle's traces are already split, and the recorder writes one call to each trace. Only the sessions of a
        script under `tracepipe record` may hold a timing loop.
        """
        return self.selection is not None or FIRST_SESSION not in self.params
