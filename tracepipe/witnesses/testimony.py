"""What every witness is given, and what it answers."""

from enum import Enum, auto

from msgspec import Struct

from tracepipe.manifest import Head
from tracepipe.model import Witness
from tracepipe.observing.recording import Recording
from tracepipe.pairing.lists import PairedLog


class Case(Struct, frozen=True):
    """What a witness may look at: a benchmark's recording, its log, and whether each session lost its first records."""

    recording: Recording
    log: PairedLog | None
    heads: dict[int, Head]


class Stance(Enum):
    PROVES = auto()
    RULES_OUT = auto()
    """It shows that the suspected fault did not happen."""
    EXPLAINS = auto()
    """It shows that other work was asked for. That accounts for a difference, but cannot undo a proof."""


class Testimony(Struct, frozen=True):
    """A witness's answer. `fact` is a clause for a message, and `rounds` are the other rounds that it relies on."""

    witness: Witness
    stance: Stance
    fact: str
    rounds: tuple[int, ...] = ()
