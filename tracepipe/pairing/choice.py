"""Chooses, among the log sections that a benchmark may pair with, those that describe it."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from msgspec import Struct, structs

from tracepipe.logs.reader import Section, in_a_row
from tracepipe.names import WHOLE_REPLAY
from tracepipe.observing.observations import Counts, Observation
from tracepipe.observing.recording import Recording
from tracepipe.pairing.candidates import CandidateLogs
from tracepipe.pairing.coding import alphabet_of
from tracepipe.pairing.fitting import Fit, fit
from tracepipe.pairing.numbering import with_rounds_settled
from tracepipe.pairing.pools import Pool

Observations = Sequence[Observation]


class Pairing(Struct):
    """The sections chosen for a benchmark. `fits` has one list for each log format.

    `paired` holds the identities of the sections that fit, including those that were not needed.
    """

    fits: list[list[Fit]]
    paired: set[int]


def pair(candidate_logs: CandidateLogs, recording: Recording, rank: int | None) -> Pairing:
    """Tries the sections that are named after the benchmark, then the nearest pools, and then the last resort."""
    if any(name.startswith(WHOLE_REPLAY) for name in recording.launch_names):
        # Whatever a log lists may have run unseen inside such a replay.
        sections = [
            *candidate_logs.own,
            *candidate_logs.last_resort,
            *(each for pool in candidate_logs.pools for each in pool.sections),
        ]
        return Pairing([], {section.identity for section in sections})
    if not recording.observations:
        return Pairing([], set())
    paired: set[int] = set()
    chosen = _choose_by_format(candidate_logs.own, recording, rank, paired, are_own=True)
    for pool in candidate_logs.pools:
        for format_, fits in _choose_from_pool(pool, recording, rank, paired).items():
            chosen.setdefault(format_, fits)
    chosen = chosen or _choose_by_format(candidate_logs.last_resort, recording, rank, paired, are_own=True)
    return Pairing(list(chosen.values()), paired)


def _choose_by_format(
    sections: list[Section], recording: Recording, rank: int | None, paired: set[int], are_own: bool
) -> dict[str, list[Fit]]:
    """Gives the fits to use for each format, and adds the identities of the sections that fit to `paired`.

    If the sections `are_own`, they belong to this benchmark, and one of them is used however badly it fits.
    """
    by_format = defaultdict(list)
    for section in sections:
        by_format["expected" if section.is_expected else section.format].append(section)
    chosen: dict[str, list[Fit]] = {}
    for format_, candidates in by_format.items():
        fitting, fits = _choose(candidates, recording, rank, is_forced=are_own and not chosen)
        paired.update(section.identity for section in fitting)
        if fits:
            chosen[format_] = fits
        # An unused log must be reported, unless it is this benchmark's and adds nothing to the one that is used.
        if are_own and chosen:
            paired.update(section.identity for section in candidates if section.round is None)
    return chosen


def _choose_from_pool(pool: Pool, recording: Recording, rank: int | None, paired: set[int]) -> dict[str, list[Fit]]:
    """As `_choose_by_format`. A recording like an earlier one gets the same fits, and adds nothing to `paired`."""
    key = rank if pool.has_ranks else None, _what_pairing_reads(recording)
    if key not in pool.known_fits:
        shortlist, fitting = pool.shortlist(recording.launch_names, rank), set[int]()
        pool.known_fits[key] = _choose_by_format(shortlist.sections, recording, rank, fitting, are_own=False)
        paired.update(fitting, pool.paired_through(shortlist, fitting))
    return pool.known_fits[key]


def _what_pairing_reads(recording: Recording) -> Hashable:
    """Recordings for which this is equal pair with the same sections in the same way."""
    cutting = recording.opening, recording.between_rounds, frozenset(recording.set_apart), recording.is_renumbered
    return tuple(map(_content_of, recording.observations)), tuple(recording.numbers), cutting


def _content_of(observation: Observation) -> Hashable:
    """The launches are given as numbers in one bytes object, since a long round is then quick to hash."""
    numbers = {launch: number for number, launch in enumerate(observation.tally)}
    order = array("I", list(map(numbers.__getitem__, observation.launches))).tobytes()
    launches = tuple((each.name, each.is_gap, each.call) for each in numbers)
    early = tuple(each.name for each in observation.early)
    host = observation.has_calls, observation.operators, observation.replays
    return observation.rounds, host, early, launches, order


def _choose(
    sections: list[Section], recording: Recording, rank: int | None, is_forced: bool
) -> tuple[list[Section], list[Fit]]:
    """Gives the sections that fit, and the fits to use. If `is_forced`, the best is used however badly it fits."""
    of_rank = [section for section in sections if rank is None or section.rank in (rank, None)]
    if not of_rank:
        # A launcher may label lines with the local rank. Another rank's list is used only if it fits exactly.
        whole_runs = [section for section in with_rounds_settled(sections, recording) if section.round is None]
        fits = [fit(section, recording, recording.observations) for section in whole_runs]
        exact = [each for each in fits if each.is_plausible and not each.misfit]
        return [each.section for each in exact], exact[:1]
    of_rank = with_rounds_settled(of_rank, recording)
    numbered = [section for section in of_rank if section.round is not None]
    unnumbered = [section for section in of_rank if section.round is None]
    fitting, fits = _choose_numbered(numbered, recording, rank, is_forced) if numbered else ([], [])
    if unnumbered:
        also_fitting, further_fits = _choose_unnumbered(unnumbered, recording, rank, is_forced and not fits)
        fitting, fits = fitting + also_fitting, fits + _for_other_rounds(further_fits, fits)
    return fitting, fits


def _choose_numbered(
    sections: list[Section], recording: Recording, rank: int | None, is_forced: bool
) -> tuple[list[Section], list[Fit]]:
    """Pairs each round with the section of its number.

    If the logs and the traces number their rounds differently, the sections are joined in order and read as one log.
    """
    numbers = set(recording.numbers)
    of_recorded_rounds = [section for section in sections if section.round in numbers]
    if recording.is_renumbered or not of_recorded_rounds:
        fitting, fits = _best([in_a_row(sections)], recording, recording.observations, rank, is_forced)
        return (sections if fitting else []), fits
    fits = _fits_by_round(sections, recording)
    return (of_recorded_rounds, fits) if is_forced or any(each.is_plausible for each in fits) else ([], [])


def _choose_unnumbered(
    sections: list[Section], recording: Recording, rank: int | None, is_forced: bool
) -> tuple[list[Section], list[Fit]]:
    observations = recording.observations
    if sections[0].exact and not sections[0].is_expected:
        choices = [
            _best(sections, recording, group, rank, is_forced=False) for group in _calling_the_same_graphs(observations)
        ]
        if fits := [each for _, chosen in choices for each in chosen]:
            return [section for fitting, _ in choices for section in fitting], fits
    return _best(sections, recording, observations, rank, is_forced)


def _for_other_rounds(fits: list[Fit], preferred: list[Fit]) -> list[Fit]:
    """Limits the fits of a whole run's log to the rounds that have no log of their own in `preferred`."""
    if not (covered := {index for each in preferred for index in each.readings}):
        return fits
    rest = []
    for each in fits:
        if readings := {index: reading for index, reading in each.readings.items() if index not in covered}:
            rest.append(structs.replace(each, readings=readings))
    return rest


def _calling_the_same_graphs(observations: Observations) -> list[list[Observation]]:
    """Groups the rounds by their operators, because a graph's code or dump does not say which rounds ran it."""
    groups = defaultdict(list)
    for each in observations:
        groups[each.operators or each].append(each)
    return list(groups.values())


def _best(
    sections: list[Section], recording: Recording, observations: Observations, rank: int | None, is_forced: bool
) -> tuple[list[Section], list[Fit]]:
    """Chooses the section that fits best, and any others that list further kernels of the same rounds."""
    are_graphs = sum(section.exact for section in sections) > 1

    def preference(each: Fit) -> tuple[bool, bool, float, int]:
        """Among several graphs, the most completely recorded is best. Otherwise the least different section is."""
        distance = 1 - each.seen / each.size if are_graphs else each.misfit
        return not each.is_plausible, each.section.rank != rank, distance, -each.seen

    fits = sorted(
        (fit(section, recording, observations, {} if are_graphs else None) for section in sections), key=preference
    )
    plausible = [each for each in fits if each.is_plausible]
    chosen = fits[:1] if is_forced else plausible[:1]
    for each in fits[1:] if chosen else ():
        if addition := _addition(each, chosen, recording, observations):
            chosen.append(addition)
    return [each.section for each in plausible + chosen], chosen


def _addition(candidate: Fit, chosen: list[Fit], recording: Recording, observations: Observations) -> Fit | None:
    """The candidate's fit, if it is a further graph that ran in the same rounds, or another library's log."""
    section, first = candidate.section, chosen[0].section
    if not candidate.seen or section.rank != first.rank:
        return None
    own = {name for each in observations for name in each.counts if alphabet_of(section).code(name)}
    if not section.exact:
        is_shared = any(alphabet_of(each.section).code(name) for each in chosen for name in own)
        return candidate if candidate.is_plausible and section.title == first.title and not is_shared else None
    taken: Counts = dict.fromkeys(own, 0)
    for each in chosen:
        longest: str = max((reading.sequence for reading in each.readings.values()), key=len)
        listed = Counter(longest)
        for name in own:
            taken[name] += listed[alphabet_of(each.section).code(name)]
    rest = fit(section, recording, observations, taken)
    has_new_kernels = not all(taken.values())
    return rest if rest.is_plausible and (has_new_kernels or rest.seen == rest.size) else None


def _fits_by_round(sections: list[Section], recording: Recording) -> list[Fit]:
    """Fits each round to the section with its number. If there are several, it takes the least different one."""
    by_number = defaultdict(list)
    for section in sections:
        by_number[section.round].append(section)
    fits = []
    for observation in recording.observations:
        known: dict[object, Fit] = {}
        for index in observation.rounds:
            options = []
            for section in by_number.get(recording.numbers[index], ()):
                if (content := (section.sequence, *section.names)) not in known:
                    known[content] = fit(section, recording, [observation])
                options.append((known[content], section))
            if options:
                best, section = min(options, key=lambda option: option[0].misfit)
                fits.append(structs.replace(best, section=section, readings={index: best.readings[index]}))
    return fits
