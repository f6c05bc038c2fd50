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
"""A session's first records are known to be there, seen to be lost, lost as an earlier session's were, or unknown."""


class Progress(Struct, frozen=True):
    """The step that a recording has begun and not ended. `round` is null during warm-up."""

    round: int | None
    phase: Phase


class Selection(Struct, frozen=True):
    """Marks a bundle's folder: its rounds were picked from a longer run, so holes in the numbering are no fault.

    `carried` holds the findings that its traces cannot show. `heads` holds, by round, what the recording process's
    sessions showed, those of other benchmarks too. `is_expected` says that the launch log was given with --expect.
    The original log did not show where `unbounded_rounds` begin and end, and what it lists for `unsure_rounds` may
    have run outside them.
    """

    ignore: tuple[str, ...] = ()
    carried: tuple[Finding, ...] = ()
    heads: dict[int, Head] = {}
    is_expected: bool = False
    unsure_rounds: tuple[int, ...] = ()
    unbounded_rounds: tuple[int, ...] = ()


class Manifest(Struct, kw_only=True):
    """One benchmark on one rank. `tracepipe_manifest` is the version of this format.

    `elapsed_ns` is how long the last warm-up call took by CUDA events, and `lead_in` the longest of any round.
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
        """A bundle is cut already, and the recorder knows what one call is, unless a script ran the sessions."""
        return self.selection is not None or FIRST_SESSION not in self.params
