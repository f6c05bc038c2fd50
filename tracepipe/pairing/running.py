"""Reads a running log: one that lists set-up, warm-up and rounds with no mark between them.

Three explanations are tried in turn. First, the log lists all rounds in a row, just as they were recorded. Second, it
repeats one unit of launches, and each round should be that unit. Third, each round is searched for on its own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tracepipe.logs.listing import Grid
from tracepipe.observing.observations import excess
from tracepipe.observing.recording import Recording
from tracepipe.pairing.coding import Alphabet, Reading, Spelled, is_whole_units, whole_times
from tracepipe.pairing.counting import launch_counts, launches_in_common
from tracepipe.pairing.searching import enclosing_stretch, has_in_any_order, split_before
from tracepipe.pairing.units import even_share, find_runs, outermost, period_of

Readings = dict[Spelled, Reading]
MOST_LOST = 0.25
"""If a stretch of the log exceeds a round by more than this share, it is other work and not that round with losses."""
_LONGEST_UNIT = 4096
"""Units up to this long are looked for even beside short rounds, which may have lost most of their launches."""


class _Unit(NamedTuple):
    """A list of launches that a round may be made of.

    `start` is its position in the log, or None if the log has it in another order. `repeats` is how often the log
    repeats it, or 0 if it is the whole log.
    """

    sequence: str
    start: int | None
    repeats: int


class RunningLog:
    def __init__(
        self, alphabet: Alphabet, grids: list[Grid] | None, spelled: list[Spelled], recording: Recording
    ) -> None:
        self._log, self._grids, self._spelled = alphabet.sequence, grids, spelled
        self._fullest = max(spelled, key=lambda each: len(each.sequence))
        self._by_index = dict(sorted((index, each) for each in spelled for index in each.observation.rounds))
        self._rounds = list(self._by_index.values())
        self._recorded = "".join([each.sequence for each in self._rounds])
        self._opening = recording.opening
        self._lists_work_between_rounds = any(map(alphabet.code, recording.between_rounds))

    def read(self) -> tuple[Readings, bool]:
        """Gives the readings, and False if all of them were found only by searching for each round on its own."""
        is_listed = len(self._rounds) > 1 and bool(self._recorded) and self._recorded in self._log
        if is_listed and not self._could_be_one_unit_cut_short():
            return self._as_they_ran(), True
        by_unit = {} if self._lists_work_between_rounds else self._by_unit()
        if len(by_unit) == len(self._spelled):
            return by_unit, True
        if is_listed and not by_unit:
            return self._as_they_ran(), True
        return self._one_by_one() | by_unit, bool(by_unit)

    def _could_be_one_unit_cut_short(self) -> bool:
        """Whether the rounds could be equal ones that lost launches in a way that the log would not show.

        If the log is `abab` and the rounds are `b` and `ab`, they are found in a row, although the first lost its `a`.
        """
        steady = self._fullest.sequence * len(self._rounds)
        return self._recorded not in (steady, self._log) and self._recorded in steady

    def _as_they_ran(self) -> Readings:
        """Gives each round its own launches as its list, and works out which rounds the log bounds.

        The first and last rounds may not be bounded: what they lost would look like warm-up or teardown in the log.
        Neighbouring rounds that repeat the same unit count as one here, as the log shows no edge between them.
        """
        listed = [each.sequence for each in self._rounds if each.sequence]
        uses = Counter(listed)
        units = {each: each[: period_of(each)] for each in uses}
        stretches = [set(group) for _, group in groupby(listed, key=units.__getitem__)]
        bounded = set[str]().union(*stretches[1:-1])
        ends = (stretches[0], self._log.startswith), (stretches[-1], self._log.endswith)
        for stretch, is_at_that_end in ends:
            if (len(stretch) == 1 and uses[min(stretch)] > 1) or is_at_that_end(self._recorded):
                bounded |= stretch
        return {each: Reading(each.sequence, each.sequence in bounded) for each in self._spelled}

    def _by_unit(self) -> Readings:
        for unit in sorted(self._units(), key=self._misfit):
            times = whole_times(unit.sequence, self._fullest)
            if self._is_repeated_enough(unit, times) and (readings := self._readings_of_unit(unit, times)):
                return readings
        return {}

    def _units(self) -> Iterator[_Unit]:
        """The units to try: the one that the log repeats, or else the whole log, and equal shares of the log.

        The shares are for threads or ranks whose lines are mixed, so that nothing repeats in order.
        """
        size = len(self._fullest.sequence) + self._fullest.unseen
        yield self._repeating_unit(size) or _Unit(self._log, 0, 0)
        calls = round(len(self._log) / max(1, size))
        for parts in {len(self._rounds), calls, calls - 1}:
            if share := even_share(self._log, parts):
                yield _Unit(share, None, parts)

    def _repeating_unit(self, size: int) -> _Unit | None:
        """The repeating unit that best fits a round of `size` launches.

        A unit over twice that long is probably a cycle of several rounds, and is taken only if there is no shorter one.
        """
        log, counts = self._log, self._fullest.counts
        period = period_of(log)
        if period < len(log) and period <= 2 * size:
            return _Unit(log[:period], 0, len(log) // period)
        required = frozenset(counts).intersection(*(each.counts for each in self._spelled if each.counts))
        rarest = min(required or counts, key=lambda code: (counts[code], code), default=None)
        runs = find_runs(log, required, rarest or chr(launch_counts(log).argmax()), max(_LONGEST_UNIT, 4 * size))
        units = []
        for run in outermost([run for run in runs if run.period <= 2 * size] or runs):
            # Set-up may end like the unit, which shifts the run. So the unit is made to start as the fullest round.
            head = self._fullest.sequence[: run.period]
            start = log.find(head, run.start, run.start + 2 * run.period) if len(head) == run.period else -1
            start = run.stop - run.period if start < 0 else start
            units.append(_Unit(log[start : start + run.period], start, run.repeats))
        return min(units, key=self._badness, default=None)

    def _badness(self, unit: _Unit) -> tuple[bool, int, int]:
        needed = len(self._rounds) * whole_times(unit.sequence, self._fullest)
        return unit.repeats < needed, self._misfit(unit), -unit.repeats

    def _misfit(self, unit: _Unit) -> int:
        """By how many launches the fullest round differs from the nearest whole number of units."""
        times = whole_times(unit.sequence, self._fullest)
        common = launches_in_common(unit.sequence, times, self._fullest.counts)
        lacking, surplus = times * len(unit.sequence) - common, len(self._fullest.sequence) - common
        return max(0, lacking - self._fullest.unseen) + surplus

    def _is_repeated_enough(self, unit: _Unit, times: int) -> bool:
        """Whether the log repeats the unit often enough for all rounds.

        A log that is too short for that may list a single round, as a print does that runs only during a graph's
        capture.
        """
        if not self._recorded:
            return True
        if len(self._rounds) == 1:
            return self._can_check_the_only_round(unit.sequence * times)
        is_too_short = launches_in_common(self._log, 1, Counter(self._recorded)) < len(self._recorded)
        return unit.repeats >= len(self._rounds) * times or (is_too_short and (times == 1 or not self._misfit(unit)))

    def _can_check_the_only_round(self, listed: str) -> bool:
        """Whether a benchmark's only round may be checked against this list.

        If the log has the round's launches in a row, the round may be just one step of a longer cycle. So the list must
        be at most twice as long, and must add other kernels or fill the round's gaps.
        """
        own = self._fullest
        if own.sequence not in self._log or Counter(listed) == own.counts:
            return True
        is_little = len(listed) <= 2 * (len(own.sequence) + own.unseen)
        return is_little and bool(own.unseen or set(listed) - set(own.sequence))

    def _may_include_set_up(self, listed: str) -> bool:
        """Whether the further launches in this list may be set-up, as the only round has no calls for them."""
        own = self._fullest
        is_in_a_row = len(self._rounds) == 1 and own.sequence != "" and own.sequence in self._log
        return is_in_a_row and own.observation.has_calls and len(listed) > len(own.sequence) + own.unseen

    def _readings_of_unit(self, unit: _Unit, times: int) -> Readings:
        """Gives the unit as the list of the rounds that it applies to.

        It applies to a kind of round if those rounds together show all of it, and to all rounds if they recorded the
        same.
        """
        listed = unit.sequence * times
        wanted = Counter(listed)
        if any(excess(each.counts, wanted) for each in self._spelled):
            return {}
        grids = None
        if self._grids and unit.start is not None:
            grids = self._grids[unit.start : unit.start + len(unit.sequence)] * times
        reading, readings = Reading(listed, True, grids, not self._may_include_set_up(listed)), Readings()
        are_alike = all(each.counts == self._fullest.counts for each in self._spelled)
        kinds = defaultdict(list)
        for each in self._spelled:
            kinds[each.observation.operators].append(each)
        for kind in kinds.values():
            seen = {code: max(each.counts.get(code, 0) for each in kind) for code in wanted}
            if are_alike or sum(excess(wanted, seen).values()) <= min(each.unseen for each in kind):
                readings |= {each: self._as_other_work(each, unit.sequence, listed) or reading for each in kind}
        return readings

    def _as_other_work(self, spelled: Spelled, unit: str, listed: str) -> Reading | None:
        """Accepts a shorter round as it is, if it is a whole number of units or the log has it between two units."""
        own = spelled.sequence
        if not own or len(own) == len(listed) or spelled.gaps:
            return None
        pieces = set(self._log.split(listed)) if len(self._spelled) > 1 else set()
        if is_whole_units(unit, spelled) or any(piece and piece == own * (len(piece) // len(own)) for piece in pieces):
            return Reading(own, False)
        return None

    def _one_by_one(self) -> Readings:
        """Searches the log for each round on its own.

        A replay that is not found gets no list, because a graph's launches are logged only once, when it is captured.
        """
        is_reordered = self._recorded not in self._log and has_in_any_order(self._log, self._recorded)
        readings = {}
        for each in self._spelled:
            if is_reordered or each.sequence in self._log:
                readings[each] = Reading(each.sequence, False)
            elif not each.observation.replays:
                longest = len(each.sequence) + each.gaps + max(1, int(len(each.sequence) * MOST_LOST))
                if stretch := enclosing_stretch(self._log, each.sequence, longest):
                    readings[each] = Reading(stretch, False, is_sure=not has_in_any_order(self._log, each.sequence))
        if not (
            is_reordered or self._lists_work_between_rounds or any(each.observation.replays for each in self._spelled)
        ):
            for each, piece in self._with_what_follows():
                if each.sequence != piece and (each not in readings or readings[each].sequence == each.sequence):
                    readings[each] = Reading(piece, False, is_sure=False)
        return readings

    def _with_what_follows(self) -> Iterator[tuple[Spelled, str]]:
        """Gives each step of a session with all that the log lists up to the next step.

        The steps follow each other directly, so a launch that is logged between two of them was lost by one of the two.
        """
        sessions: list[list[Spelled]] = []
        for index, each in self._by_index.items():
            if index in self._opening or not sessions:
                sessions.append([])
            sessions[-1] += [each] if each.sequence else []
        for steps in sessions:
            recorded = "".join(each.sequence for each in steps)
            if len(steps) > 1 and (stretch := enclosing_stretch(self._log, recorded, 2 * len(recorded))):
                yield from zip(steps, split_before(stretch, [each.sequence for each in steps]), strict=True)
