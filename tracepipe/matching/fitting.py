"""What one section of a log expects of each round, given what the rounds show."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import median_low

from msgspec import Struct

from tracepipe.logs.listing import Grid
from tracepipe.logs.reader import Section
from tracepipe.matching.shapes import Counts, Shape, excess
from tracepipe.matching.units import Run, even_share, find_runs, outermost, split_by_rounds
from tracepipe.names import aliases, logged_name, spelling
from tracepipe.traces.table import Origin


class Script:
    """A section with its names demangled. `sequence` has one character for each name, however that was spelled."""

    def __init__(self, section: Section) -> None:
        self.names = list(map(logged_name, section.names))
        self.codes: dict[str, str] = {}
        merged = [self.codes.setdefault(spelling(name), chr(code)) for code, name in enumerate(self.names)]
        self.sequence = section.sequence if len(self.codes) == len(merged) else section.sequence.translate(merged)
        self.period = (self.sequence * 2).find(self.sequence, 1)

    def code(self, name: str) -> str | None:
        """The character of the most specific entry that may mean this kernel."""
        for alias in reversed(aliases(name)):
            if alias in self.codes:
                return self.codes[alias]
        return None


class Expected(Struct, eq=False):
    """A round's list, by the log's names."""

    names: list[str]
    grids: Sequence[Grid] | None

    @property
    def launches(self) -> list[tuple[str, Grid]]:
        return list(zip(self.names, self.grids or [()] * len(self.names), strict=True))


class Fit(Struct):
    """`lists` is by round index. Of the `size` launches of the fullest round's list, `seen` are in that round."""

    section: Section
    lists: dict[int, Expected]
    size: int
    seen: int
    misfit: int

    @property
    def is_plausible(self) -> bool:
        return self.seen > 0 and 2 * self.seen >= self.size


class _Unit(Struct):
    """`repeats` is 0 if the log shows it only once."""

    sequence: str
    start: int | None
    repeats: int


script_of = lru_cache(4096)(Script)


def fit(section: Section, shapes: list[Shape], taken: Counts | None = None) -> Fit:
    """`taken` is given where several exact lists share a round: it holds the launches that others account for."""
    return _Fitter(section, shapes, taken).fit()


class _Fitter:
    def __init__(self, section: Section, shapes: list[Shape], taken: Counts | None) -> None:
        self.section, self.shapes, self.is_shared = section, shapes, taken is not None
        self.script = script_of(section)
        self.codes: dict[str, str | None] = {}
        self.shown = {shape: self._coded(excess(shape.counts, taken) if taken else shape.counts) for shape in shapes}
        self.fullest = max(shapes, key=lambda shape: sum(self.shown[shape].values()))
        if not self.shown[self.fullest]:  # what looks like spill-over may be the list's head
            self.shown = {shape: self._coded(Counter(entry.key for entry in shape.spilled)) for shape in shapes}
            self.fullest = max(shapes, key=lambda shape: sum(self.shown[shape].values()))
        self.most = self.shown[self.fullest]
        self.gaps = self.fullest.gaps.get(Origin.KERNEL_GAP, 0)
        self.rounds = sum(len(shape.rounds) for shape in shapes)

    def fit(self) -> Fit:
        """An exact list as it is; else the unit that repeats, unless the rounds show another reading to be right."""
        whole = _Unit(self.script.sequence, 0, 0)
        if self.section.round is not None:
            return self._same_for_all(whole, 1)
        if self.section.exact:
            return self._same_for_all(whole, self._multiple(whole))
        unit = self._best_unit() or whole
        times = self._multiple(unit)
        if self._contradicts_rounds(unit, times):
            if running := self._round_by_round():
                return running
            parts = round(len(whole.sequence) / max(1, sum(self.most.values()) + self.gaps))
            for count in (self.rounds, parts, parts - 1):
                if (share := even_share(whole.sequence, count)) and self._misfit(
                    _Unit(share, None, count)
                ) < self._misfit(unit):
                    unit = _Unit(share, None, count)
            times = self._multiple(unit)
        return self._same_for_all(unit, times)

    def _coded(self, counts: Counts) -> Counts:
        coded: Counts = {}
        for name, count in counts.items():
            if name not in self.codes:
                self.codes[name] = self.script.code(name)
            if code := self.codes[name]:
                coded[code] = coded.get(code, 0) + count
        return coded

    def _best_unit(self) -> _Unit | None:
        sequence, period = self.script.sequence, self.script.period
        shown = sum(self.most.values())
        if period < len(sequence) and period <= 2 * (shown + self.gaps):
            return _Unit(sequence[:period], 0, len(sequence) // period)
        required = set(self.most).intersection(*(counts for counts in self.shown.values() if counts))
        if shown:
            anchor = min(required or self.most, key=lambda code: (self.most[code], code))
        else:
            anchor = Counter(sequence).most_common(1)[0][0]
        runs = find_runs(sequence, required, anchor, max(4096, 4 * (shown + self.gaps)))
        fitting = [run for run in runs if run.period <= 2 * (shown + self.gaps)]
        units = map(self._unit, outermost(fitting or runs))
        return min(units, key=self._badness, default=None)

    def _unit(self, run: Run) -> _Unit:
        """Set-up can end as the unit does, so the unit is turned to start as the fullest round does."""
        sequence = self.script.sequence
        head = self._spelled(self.fullest)[: run.period]
        start = sequence.find(head, run.start, run.start + 2 * run.period) if len(head) == run.period else -1
        start = run.stop - run.period if start < 0 else start
        return _Unit(sequence[start : start + run.period], start, run.repeats)

    def _badness(self, unit: _Unit) -> tuple[bool, int, int]:
        return unit.repeats < self.rounds * self._multiple(unit), self._misfit(unit), -unit.repeats

    def _multiple(self, unit: _Unit) -> int:
        """The whole number of units nearest to what the fullest round shows."""
        if self.is_shared:  # a kernel that two lists have in common would count for both
            ratios = [self.most.get(code, 0) / count for code, count in Counter(unit.sequence).items()]
            return max(1, round(median_low(ratios)))
        codes = set(unit.sequence)

        def nearest(shape: Shape) -> int:
            shown = sum(count for code, count in self.shown[shape].items() if code in codes)
            shown += shape.gaps.get(Origin.KERNEL_GAP, 0) if shown % len(unit.sequence) else 0
            return max(1, int(shown / len(unit.sequence) + 0.5))

        most = nearest(self.fullest)
        if len(self.shapes) > 1 and unit.repeats < self.rounds * most and not self.fullest.has_graphs:
            usual = median_low([times for shape in self.shapes for times in [nearest(shape)] * len(shape.rounds)])
            if unit.repeats >= self.rounds * usual:
                return usual  # the log has too few launches for every round to have been that full
        return most

    def _misfit(self, unit: _Unit) -> int:
        return self._distance(_times(unit, self._multiple(unit)))

    def _distance(self, wanted: Counts) -> int:
        if wanted == self.most:
            return 0
        lacking = sum(excess(wanted, self.most).values())
        return max(0, lacking - self.gaps) + sum(excess(self.most, wanted).values())

    def _contradicts_rounds(self, unit: _Unit, times: int) -> bool:
        """Whether most rounds differ from this reading of the log in a way that no loss would explain."""
        wanted = _times(unit, times)
        unlike = [shape for shape in self.shapes if self.shown[shape] != wanted]
        if 2 * sum(len(shape.rounds) for shape in unlike) <= self.rounds or self.rounds < 2:
            return False
        return unit.repeats < self.rounds * times or any(excess(self.shown[shape], wanted) for shape in unlike)

    def _round_by_round(self) -> Fit | None:
        spelled = {index: text for shape in self.shapes for text in [self._spelled(shape)] for index in shape.rounds}
        indexes = sorted(spelled)
        if len(self.shapes) < 2 or not self.most:
            return None
        parts = split_by_rounds(self.script.sequence, [spelled[index] for index in indexes])
        if parts is None:
            return None
        lists = {part: Expected(self._names(part), None) for part in set(parts)}
        size = sum(self.most.values())
        return Fit(
            self.section, {index: lists[part] for index, part in zip(indexes, parts, strict=True)}, size, size, 0
        )

    def _same_for_all(self, unit: _Unit, times: int) -> Fit:
        grids = self.section.grids
        if grids is not None:
            grids = None if unit.start is None else grids[unit.start : unit.start + len(unit.sequence)] * times
        expected = Expected(self._names(unit.sequence) * times, grids)
        wanted, size = _times(unit, times), len(expected.names)
        seen = size if wanted == self.most else size - sum(excess(wanted, self.most).values())
        lists = {index: expected for shape in self.shapes for index in shape.rounds}
        return Fit(self.section, lists, size, min(size, seen + self.gaps) if seen else 0, self._distance(wanted))

    def _spelled(self, shape: Shape) -> str:
        return "".join([self.codes.get(entry.key) or "" for entry in shape.entries])

    def _names(self, sequence: str) -> list[str]:
        return [self.script.names[ord(code)] for code in sequence]


def _times(unit: _Unit, times: int) -> Counts:
    return {code: count * times for code, count in Counter(unit.sequence).items()}
