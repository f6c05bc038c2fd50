"""Makes each benchmark's recording from the rounds of a whole batch."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate, takewhile

import numpy as np
from msgspec import structs

from tracepipe.observing.observations import Launch, Observation, observation_of
from tracepipe.observing.recording import NO_GRID, Events, Mistimed, Recording, Session, Sync
from tracepipe.observing.round_sets import ReadFile, RoundSet
from tracepipe.traces.arrays import Ints, maxima
from tracepipe.traces.markers import OUTSIDE
from tracepipe.traces.rounds import Rounds, unpack
from tracepipe.traces.stalls import find_stalls
from tracepipe.traces.syncs import Overruns, Syncs
from tracepipe.traces.table import COUNTED_LAUNCH, NO_OPERATOR, Origin, Role, streams_of

LOSES_HEADS = frozenset(map(str, range(24, 29)))
"""The versions of CUPTI, from CUDA 12.6 to 12.9, that drop the first records of a session."""


class Observer:
    """Builds a `Recording` for each benchmark of a batch.

    The array work is done once for the whole batch, because most benchmarks are too small for numpy to pay off.
    """

    def __init__(self, rounds: Rounds, syncs: Syncs, overruns: Overruns) -> None:
        self._rounds = rounds
        self._launches: dict[int, Launch] = {}
        self._names, self._events = _events(rounds)
        self._synchronised = _synchronised(rounds)
        self._syncs = _syncs_by_round(rounds, syncs)
        self._mistimed = _mistimed_by_round(rounds, overruns)
        self._foreign_rounds = _rounds_of_other_platforms(rounds)
        self._apart = _set_apart_by_round(rounds)

    def observe(self, round_set: RoundSet) -> Recording:
        own, bounds = round_set.rounds, self._rounds.bounds
        firsts = {read.content.rounds.start: read for read in round_set.files}
        opening = {index: firsts[round_] for index, round_ in enumerate(own) if round_ in firsts}
        rows = self._rows_of(own)
        is_cut = any(read.content.pieces for read in round_set.files)
        return Recording(
            numbers=round_set.numbers,
            observations=self._observations(round_set),
            names=self._names,
            events=Events(*(column[rows] for column in structs.astuple(self._events))),
            bounds=list(accumulate([bounds[each + 1] - bounds[each] for each in own], initial=0)),
            opening=frozenset(opening),
            synchronised=[self._synchronised[each] for each in own],
            syncs=[self._syncs[each] for each in own],
            mistimed=[
                structs.replace(each, round=index)
                for index, round_ in enumerate(own if self._mistimed else ())
                for each in self._mistimed.get(round_, ())
            ],
            sessions=[self._session(round_set, at) for at, read in opening.items() if self._may_lose_its_head(read)],
            is_cuda=self._foreign_rounds.isdisjoint(own),
            between_rounds=self._between(rows) if is_cut else frozenset(),
            set_apart=self._set_apart(round_set) if is_cut else {},
            is_renumbered=is_cut and not round_set.has_stated_numbers,
        )

    def _rows_of(self, rounds: list[int]) -> slice | Ints:
        """Returns where these rounds' events are in the batch. That is a slice, unless ranks or labels alternate."""
        bounds = self._rounds.bounds
        if not rounds or rounds[-1] - rounds[0] == len(rounds) - 1:
            return slice(bounds[rounds[0]], bounds[rounds[-1] + 1]) if rounds else slice(0)
        return np.concatenate([np.arange(bounds[each], bounds[each + 1]) for each in rounds])

    def _observations(self, round_set: RoundSet) -> tuple[Observation, ...]:
        rounds, alike = self._rounds, defaultdict(list)
        for index, (round_, read, phase) in enumerate(
            zip(round_set.rounds, round_set.origins, round_set.phases, strict=True)
        ):
            if not read.trace.has_serious_damage:
                host = read.content.has_calls, rounds.operators[round_], rounds.captured[round_], phase
                alike[rounds.signatures[round_], host].append(index)
        observations = []
        for (signature, host), indexes in alike.items():
            launches = self._unpacked(signature)
            early = tuple(takewhile(lambda launch: launch.origin is Origin.EARLY, launches))
            observations.append(observation_of(tuple(indexes), early, launches[len(early) :], *host))
        return tuple(observations)

    def _unpacked(self, signature: bytes) -> tuple[Launch, ...]:
        codes, sites = array("q", signature).tolist(), self._rounds.table.sites
        for code in set(codes).difference(self._launches):
            index, origin, operator = unpack(code)
            site, launcher = sites[index], "" if operator == NO_OPERATOR else sites[operator].name
            of_call = site.error, site.name == COUNTED_LAUNCH
            self._launches[code] = Launch(site.kernel, origin, site.call, site.grid, site.graph, launcher, *of_call)
        return tuple(map(self._launches.__getitem__, codes))

    def _between(self, places: slice | Ints) -> frozenset[str]:
        """Returns the names of the other kernels that were launched between two of these events, within one trace."""
        table, own = self._rounds.table, np.sort(self._rounds.events[places])
        if not len(own):
            return frozenset()
        others = np.setdiff1d(np.arange(own[0], own[-1]), own, assume_unique=True)
        others = others[table.rows.role[others] >= Role.KERNEL]
        following = np.searchsorted(own, others)
        others = others[table.rows.trace[own[following]] == table.rows.trace[own[following - 1]]]
        return frozenset(table.sites[site].name for site in np.unique(table.rows.site[others]).tolist())

    def _set_apart(self, round_set: RoundSet) -> dict[str, int]:
        """Returns the mean time per round of each kernel that was set apart, such as an L2 flush."""
        totals = Counter[str]()
        for round_ in round_set.rounds if self._apart else ():
            totals.update(self._apart.get(round_, {}))
        return {name: round(total / len(round_set.rounds)) for name, total in totals.most_common()}

    def _may_lose_its_head(self, read: ReadFile) -> bool:
        """Whether CUPTI may have dropped the first records of this trace's first round.

        Anything that ran before that round would be dropped instead: a lead-in, or work outside the marked ranges. In a
        damaged file, it is unknown what came first.
        """
        metadata = read.trace.metadata
        if metadata.environment.cupti not in LOSES_HEADS or not read.content.has_calls or read.trace.has_serious_damage:
            return False
        if metadata.lead_in and metadata.lead_in.is_enough:
            return False
        origin, row = self._rounds.table.rows.origin, read.content.first_row
        while row < len(origin) and origin[row] > Origin.GAP:
            row += 1
        return row < len(origin) and self._rounds.round[row] == read.content.rounds.start

    def _session(self, round_set: RoundSet, first: int) -> Session:
        read = round_set.origins[first]
        table, content = self._rounds.table, read.content
        row = content.first_row
        while table.rows.role[row] >= Role.KERNEL:
            row += 1
        # With a profiler schedule, the dropped records are those of the warm-up step. Such sessions therefore say
        # nothing about sessions without one.
        is_scheduled = any(marker.is_profiler_step for marker in read.trace.markers)
        started_as = structs.replace(read.trace.metadata, other_threads=()), is_scheduled
        process = read.file.source.input, table.sites[table.rows.site[row]].process, started_as
        first_id = int(table.rows.take(slice(row, row + 1)).correlation[0])
        rounds = range(first, bisect_left(round_set.rounds, content.rounds.stop))
        return Session(process, int(table.rows.start[row]), first_id, rounds)


def _events(rounds: Rounds) -> tuple[list[str], Events]:
    table, names = rounds.table, dict[str, int]()
    rows, own = table.rows, rounds.events
    name_of_site = np.array([*(names.setdefault(site.name, len(names)) for site in table.sites), NO_OPERATOR], np.int64)
    grids = ["x".join(map(str, each.grid)) for each in table.sites]
    grid_of_site = np.array([names.setdefault(grid, len(names)) if grid else NO_GRID for grid in grids], np.int64)
    site = rows.site[own]
    return list(names), Events(
        name_of_site[site],
        name_of_site[table.operators.site_of(rows.operator[own])],
        grid_of_site[site],
        np.array([each.device for each in table.sites], np.int64)[site],
        streams_of(table)[own],
        rows.role[own] == Role.KERNEL,
        rows.start[own],
        rows.duration[own],
        rows.untimed[own],
    )


def _set_apart_by_round(rounds: Rounds) -> dict[int, Counter[str]]:
    """Returns the time of the kernels that were set apart, under the next round of their trace, which they prepared."""
    by_round: dict[int, Counter[str]] = defaultdict(Counter)
    if rounds.set_apart.any() and len(work := np.flatnonzero(rounds.round != OUTSIDE)):
        rows, apart = rounds.table.rows, np.flatnonzero(rounds.set_apart)
        following = work[np.minimum(np.searchsorted(work, apart), len(work) - 1)]
        is_own = rows.trace[following] == rows.trace[apart]
        columns = rounds.round[following], rows.site[apart], rows.duration[apart]
        for round_, site, duration in zip(*(each[is_own].tolist() for each in columns), strict=True):
            by_round[round_][rounds.table.sites[site].name] += duration
    return by_round


def _rounds_of_other_platforms(rounds: Rounds) -> set[int]:
    sites = rounds.table.sites
    is_foreign = [site.role <= Role.FILL_LAUNCH and not site.name.lstrip("_").startswith("cu") for site in sites]
    return set(rounds.round[np.array(is_foreign, bool)[rounds.table.rows.site]].tolist())


def _synchronised(rounds: Rounds) -> list[bool]:
    """Returns, for each round, whether a synchronise follows its last launch."""
    rows = rounds.table.rows
    syncs = np.flatnonzero((rows.role == Role.DEVICE_SYNC) | (rows.role == Role.OTHER_SYNC))
    last_sync = maxima(rows.trace[syncs], syncs, len(rounds.files))
    work = np.flatnonzero((rounds.round != OUTSIDE) & (rows.origin <= Origin.GAP))
    is_unawaited = work > last_sync[rows.trace[work]]
    flags: list[bool] = (np.bincount(rounds.round[work[is_unawaited]], minlength=len(rounds.signatures)) == 0).tolist()
    return flags


def _syncs_by_round(rounds: Rounds, syncs: Syncs) -> list[list[Sync]]:
    """Returns the synchronises of each round. One belongs to the round of the last event that it waited for."""
    by_round: list[list[Sync]] = [[] for _ in rounds.signatures]
    place: Ints = np.zeros(len(rounds.round), np.int64)
    place[rounds.events] = np.arange(len(rounds.events))
    events_so_far: Ints = np.cumsum(rounds.table.rows.role >= Role.KERNEL)
    round_ = rounds.round[syncs.last_event]
    offset = place[syncs.last_event] - np.array(rounds.bounds, np.int64)[round_]
    events = events_so_far[syncs.last_event] - events_so_far[syncs.first_event] + 1
    measured = map(Sync, offset.tolist(), events.tolist(), syncs.wait.tolist(), syncs.slack.tolist())
    for index, sync in zip(round_.tolist(), measured, strict=True):
        if index != OUTSIDE:
            by_round[index].append(sync)
    return by_round


def _mistimed_by_round(rounds: Rounds, overruns: Overruns) -> dict[int, list[Mistimed]]:
    table, stalled = rounds.table, find_stalls(rounds.table)
    rows = table.rows
    lengths = zip(overruns.excess.tolist(), overruns.host_span.tolist(), strict=True)
    overrun = dict(zip(overruns.event.tolist(), lengths, strict=True))
    is_suspect = rows.untimed | stalled
    is_suspect[overruns.event] = True
    suspects: Ints = np.flatnonzero(is_suspect & (rows.origin < Origin.EARLY) & (rounds.round != OUTSIDE))
    by_round = defaultdict(list)
    for row in suspects.tolist():
        round_, name = int(rounds.round[row]), table.sites[rows.site[row]].name
        signs = bool(rows.untimed[row]), bool(stalled[row]), *overrun.get(row, (0, 0))
        by_round[round_].append(Mistimed(round_, name, *signs))
    return by_round
