"""Writes a round as a string with one character for each launch, so that it can be found in a log by string search.

Each section of a log has its own alphabet: the characters that it gives to its kernels.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from tracepipe.logs.listing import Grid
from tracepipe.logs.reader import Section
from tracepipe.names import aliases, logged_name, spelling
from tracepipe.observing.observations import Counts, Launch, Observation


class Alphabet:
    """The characters that a section gives to its kernels, and its launches as a `sequence` of them.

    Names are demangled, and different spellings of one kernel get the same character.
    """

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
        """The launches as a string, without gaps and unlisted kernels. `distinct` holds each of them once."""
        codes = {launch: "" if launch.is_gap else self.code(launch.name) for launch in distinct}
        return "".join(map(codes.__getitem__, launches))


alphabet_of = lru_cache(4096)(Alphabet)


class Spelled(Struct, frozen=True, eq=False):
    """An observation in a section's alphabet. Launches of kernels that the section never lists are left out.

    `gaps` counts the kernel launch calls with no record, and `early` the listed kernels that ran before the first call.
    Together they are `unseen`: launches of the round that the log may list and `sequence` lacks.
    """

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
    """What a section lists for one round.

    If `is_bounded`, the log shows where the round begins and ends. If not `is_sure`, a listed launch that the round
    lacks may have run just before or after the round.
    """

    sequence: str
    is_bounded: bool
    grids: Sequence[Grid] | None = None
    is_sure: bool = True


def whole_times(unit: str, spelled: Spelled) -> int:
    """How many times the round ran the unit, rounded to the nearest whole number and at least 1."""
    launches = sum(count for code, count in spelled.counts.items() if code in unit)
    if launches % len(unit):
        launches += spelled.gaps
    return max(1, int(launches / len(unit) + 0.5))


def is_whole_units(unit: str, spelled: Spelled) -> bool:
    """Whether the round has exactly the launches of a whole number of units, and no gap."""
    times = len(spelled.sequence) // len(unit)
    return times > 0 and not spelled.gaps and spelled.counts == Counter(unit * times)
