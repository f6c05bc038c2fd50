"""The ways in which rounds can look wrong. A suspicion is a question to the witnesses, and proves nothing."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from tracepipe.observing.observations import Launch, Observation
from tracepipe.observing.parts import Part
from tracepipe.observing.recording import Mistimed


class Absence(NamedTuple):
    """A launch that the fuller list has at index `source`, and that belongs before index `at` of the shorter list.

    If `in_gap`, the shorter list has a gap at that index, and the launch belongs in it.
    """

    source: int
    at: int
    in_gap: bool


class Relation(Enum):
    """Why a part is compared with a peer."""

    COUNTERPART = auto()
    """Both should have the same launches, as they have the same kind, graph id or place in their rounds."""
    ALIKE = auto()
    """Nothing links the two, except that the peer has the part's launches."""
    ALIKE_BUT_RECURRING = auto()
    """As ALIKE, and other rounds have exactly this part at the same place, which suggests that it is complete."""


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
    """The early events up to `index` may be left over from before the session. Later ones are the round's own."""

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
