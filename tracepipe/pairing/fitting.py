"""Works out what one section of a log lists for each round, and how well that fits what was recorded."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from msgspec import Struct

from tracepipe.logs.reader import Section
from tracepipe.observing.observations import Counts, Observation, excess
from tracepipe.observing.recording import Recording
from tracepipe.pairing.coding import Reading, Spelled, alphabet_of, is_whole_units, spelled_round, whole_times
from tracepipe.pairing.running import RunningLog
from tracepipe.pairing.units import period_of


class Fit(Struct):
    """How a section fits a benchmark. `readings` gives what it lists for each round, by the round's index.

    The numbers are for the round with the most launches. The section lists `size` launches for it, of which `seen` are
    in the trace. `misfit` counts the launches that only one of the two has.
    """

    section: Section
    readings: dict[int, Reading]
    size: int
    seen: int
    misfit: int

    @property
    def is_plausible(self) -> bool:
        """Whether at least half of what it lists was seen. Less is not enough, as benchmarks share common kernels."""
        return self.seen > 0 and 2 * self.seen >= self.size


def fit(
    section: Section, recording: Recording, observations: Sequence[Observation], taken: Counts | None = None
) -> Fit:
    """Fits a section to these observations.

    `taken` is given if several graphs may share a round, and counts the launches that the other graphs account for.
    """
    alphabet = alphabet_of(section)
    spelled = [spelled_round(each, alphabet) for each in observations]
    if taken:
        spelled = [_without(each, {alphabet.code(name): count for name, count in taken.items()}) for each in spelled]
    fullest = max(spelled, key=lambda each: len(each.sequence))
    is_coherent = True
    if section.round is not None:
        readings = dict.fromkeys(spelled, Reading(alphabet.sequence, True, section.grids))
    elif section.exact:
        readings = _whole_calls(_one_call(section, recording), spelled, fullest, is_shared=taken is not None)
    else:
        readings, is_coherent = RunningLog(alphabet, section.grids, spelled, recording).read()
    by_round = {index: reading for each, reading in readings.items() for index in each.observation.rounds}
    if is_coherent:
        fullest = max(readings, key=lambda each: len(each.sequence))
        return Fit(section, by_round, *_score(readings[fullest].sequence, fullest))
    # A short round can be found in almost any log, so the score counts the kernels in common instead of the launches.
    size, seen = len(alphabet.codes), len({code for each in spelled for code in each.counts})
    return Fit(section, by_round, size, seen, size - seen + 1)


def _without(spelled: Spelled, taken: Counts) -> Spelled:
    counts = excess(spelled.counts, taken)
    return Spelled(spelled.observation, "".join(Counter(counts).elements()), counts, spelled.gaps, spelled.early)


def _one_call(section: Section, recording: Recording) -> Reading:
    """The launches of one call. If the list has cache flushes, it is a timing loop, and one turn of it is taken."""
    alphabet = alphabet_of(section)
    flushes = {ord(code): None for name in recording.set_apart if (code := alphabet.code(name))}
    if not flushes or not (calls := alphabet.sequence.translate(flushes)):
        return Reading(alphabet.sequence, False, section.grids)
    return Reading(calls[: period_of(calls)], False)


def _whole_calls(call: Reading, spelled: list[Spelled], fullest: Spelled, is_shared: bool) -> dict[Spelled, Reading]:
    """Repeats the list of one call for each round.

    A round that is a whole number of calls gets that number. Any other gets as many as the fullest round.
    """
    unit = call.sequence
    if is_shared:  # a kernel that two graphs have in common would count for both
        most = max(1, round(median_low(fullest.counts.get(code, 0) / n for code, n in Counter(unit).items())))
    else:
        most = whole_times(unit, fullest)
    times = {each: len(each.sequence) // len(unit) if is_whole_units(unit, each) else most for each in spelled}
    readings = {n: Reading(unit * n, False, call.grids and list(call.grids) * n) for n in set(times.values())}
    return {each: readings[n] for each, n in times.items()}


def _score(listed: str, spelled: Spelled) -> tuple[int, int, int]:
    """Gives the `size`, `seen` and `misfit` of a `Fit`."""
    size = len(listed)
    if listed == spelled.sequence:
        return size, size, 0
    wanted = Counter(listed)
    lacking, surplus = (sum(each.values()) for each in (excess(wanted, spelled.counts), excess(spelled.counts, wanted)))
    seen = size - lacking + spelled.early
    return size, min(size, seen + spelled.gaps) if seen else 0, max(0, lacking - spelled.unseen) + surplus
