"""The ways in which rounds can look wrong. A suspicion is a question to the witnesses, and proves nothing."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from tracepipe.observing.observations import Launch, Observation
from tracepipe.observing.parts import Part
from tracepipe.observing.recording import Mistimed


class Absence(NamedTuple):
    """The fuller list's launch at `source`, which belongs before index `at`. If `in_gap`, it belongs in that gap."""

    source: int
    at: int
    in_gap: bool


class Relation(Enum):
    """Why a part is held against a peer."""

    COUNTERPART = auto()
    """There is reason to expect the same of both: their kind, their graph id, or their place in their rounds."""
    ALIKE = auto()
    """The peer merely has the part's launches."""
    ALIKE_BUT_RECURRING = auto()
    """The same, and other rounds have just this part at its place."""


class Unanswered(Struct, frozen=True):
    """A launch call has no device record."""

    gap: Launch


class ShortOfPeer(Struct, frozen=True):
    """A part of `round` lacks launches that a part of `peer_round` has."""

    part: Part
    round: int
    peer: Part
    peer_round: int
    relation: Relation
    absences: list[Absence]

    @property
    def absent(self) -> list[Launch]:
        return [self.peer.launches[each.source] for each in self.absences]


class ShortOfList(Struct, frozen=True):
    """A round lacks a launch that the log lists for it."""

    observation: Observation


class BeyondList(Struct, frozen=True):
    """A round has `count` launches of a kernel more than the log lists for it."""

    key: str
    count: int


class LaunchedEarly(Struct, frozen=True):
    """The early events of some rounds, up to `index`, may be spill-over. Those after it are the rounds' own."""

    observation: Observation
    index: int


class LostHead(Struct, frozen=True):
    """A round opens a session, under a CUPTI that drops the first records of sessions."""

    round: int


class IdleTime(Struct, frozen=True):
    """This much time passed in a round, in which the device should have been working and shows nothing."""

    idle_ns: int
    busy_ns: int


class WrongDuration(Struct, frozen=True):
    """An event's recorded time looks impossible."""

    event: Mistimed


Suspicion = Unanswered | ShortOfPeer | ShortOfList | BeyondList | LaunchedEarly | LostHead | IdleTime | WrongDuration
