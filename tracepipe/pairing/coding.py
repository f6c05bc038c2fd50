"""Spells rounds in a section's own alphabet, a character for each launch, so that strings can do the searching."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from tracepipe.logs.listing import Grid
from tracepipe.logs.reader import Section
from tracepipe.names import aliases, logged_name, spelling
from tracepipe.observing.observations import Counts, Launch, Observation


class Alphabet:
    """A section with its names demangled. `sequence` has one character for each kernel, however that was spelled."""

    def __init__(self, section: Section) -> None:
        self.names = list(map(logged_name, section.names))
        self.codes: dict[str, int] = {}
        merged = [self.codes.setdefault(spelling(name), code) for code, name in enumerate(self.names)]
        self.sequence = section.sequence if len(self.codes) == len(merged) else section.sequence.translate(merged)

    def code(self, name: str) -> str:
        """The character of the most specific entry that may mean this kernel, or "" if there is no such entry."""
        for alias in reversed(aliases(name)):
            if alias in self.codes:
                return chr(self.codes[alias])
        return ""

    def spell(self, launches: Sequence[Launch], distinct: Iterable[Launch]) -> str:
        codes = {launch: "" if launch.is_gap else self.code(launch.name) for launch in distinct}
        return "".join(map(codes.__getitem__, launches))


alphabet_of = lru_cache(4096)(Alphabet)


class Spelled(Struct, frozen=True, eq=False):
    """The launches of an observation that a section can speak for. `unseen` more may hide in gaps or before them."""

    observation: Observation
    sequence: str
    counts: Counts
    gaps: int
    early: int

    @property
    def unseen(self) -> int:
        return self.gaps + self.early


def spelled_round(observation: Observation, alphabet: Alphabet) -> Spelled:
    sequence, early = alphabet.spell(observation.launches, observation.tally), observation.early
    return Spelled(observation, sequence, Counter(sequence), observation.kernel_gaps, len(alphabet.spell(early, early)))


class Reading(Struct, frozen=True, eq=False):
    """What a section lists for a round.

    If `is_bounded`, the log shows where the round begins and ends. Unless `is_sure`, what the round lacks of the list
    may have run just before or after it.
    """

    sequence: str
    is_bounded: bool
    grids: Sequence[Grid] | None = None
    is_sure: bool = True


def whole_times(unit: str, spelled: Spelled) -> int:
    """The whole number of units that is nearest to what a round shows."""
    launches = sum(count for code, count in spelled.counts.items() if code in unit)
    if launches % len(unit):
        launches += spelled.gaps
    return max(1, int(launches / len(unit) + 0.5))


def is_whole_units(unit: str, spelled: Spelled) -> bool:
    times = len(spelled.sequence) // len(unit)
    return times > 0 and not spelled.gaps and spelled.counts == Counter(unit * times)
