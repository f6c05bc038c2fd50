"""Chooses the rows of a batch's table that go into each trace of a bundle."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from tracepipe.pipeline.batch import Observed
from tracepipe.traces.arrays import Ints
from tracepipe.traces.markers import OUTSIDE
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Rows

_NOT_SHOWN = -1


class ChosenRows(Struct):
    """The rows of all excerpts, one excerpt after another. Excerpt `e` has those from `edges[e]` to `edges[e + 1]`.

    `excerpt` gives each row's excerpt, and `round` the index of its round within that excerpt.
    """

    rows: Rows
    edges: list[int]
    excerpt: Ints
    round: Ints

    def time_spans(self) -> list[tuple[int, int]]:
        """When each excerpt's first row starts and its last one ends, or (0, 0) if none of its rows has a time."""
        timed, count = ~self.rows.untimed, len(self.edges) - 1
        starts, ends = np.full(count, np.iinfo(np.int64).max), np.full(count, np.iinfo(np.int64).min)
        np.minimum.at(starts, self.excerpt[timed], self.rows.start[timed])
        np.maximum.at(ends, self.excerpt[timed], (self.rows.start + self.rows.duration)[timed])
        has_times = np.isin(np.arange(count), self.excerpt[timed])
        return list(zip((starts * has_times).tolist(), (ends * has_times).tolist(), strict=True))


def choose_rows(observed: Observed, excerpts: Sequence[list[int]]) -> ChosenRows:
    """Each excerpt is given as its rounds, by their indexes in the batch and in rising order."""
    rows, round_of_row = observed.rounds.table.rows, observed.rounds.round
    sizes = np.array(list(map(len, excerpts)), np.int64)
    shown_rounds = np.array([each for rounds in excerpts for each in rounds], np.int64)
    owners = np.repeat(np.arange(len(excerpts)), sizes)
    round_count = len(observed.rounds.bounds)
    excerpt_of_round = np.full(round_count, _NOT_SHOWN)
    excerpt_of_round[shown_rounds] = owners
    excerpt_of_row = np.where(round_of_row == OUTSIDE, _NOT_SHOWN, excerpt_of_round[round_of_row])

    # A synchronise goes with the round that the clock measured by it. In an earlier round, it would mislead.
    work, syncs, overruns = _work_rows(rows), observed.syncs, observed.overruns
    row = np.concatenate([work, syncs.call, overruns.sync])
    excerpt = excerpt_of_row[np.concatenate([work, syncs.last_event, overruns.event])]
    row, excerpt = row[excerpt != _NOT_SHOWN], excerpt[excerpt != _NOT_SHOWN]
    # A round that is one part of a graph's replay needs the call that launched the whole graph.
    calls = np.searchsorted(rows.launch, rows.launch[row])
    row_count = max(1, len(round_of_row))
    excerpt, row = np.divmod(np.union1d(excerpt * row_count + row, excerpt * row_count + calls), row_count)
    is_kept = (rows.role[row] < Role.KERNEL) | (excerpt_of_row[row] == excerpt)
    row, excerpt = row[is_kept], excerpt[is_kept]

    # A call from outside the excerpt's rounds goes with the next of them, or else with the last.
    following = np.searchsorted(owners * round_count + shown_rounds, excerpt * round_count + round_of_row[row])
    round_in_excerpt = np.minimum(following - (np.cumsum(sizes) - sizes)[excerpt], sizes[excerpt] - 1)
    edges = np.searchsorted(excerpt, np.arange(len(excerpts) + 1)).tolist()
    return ChosenRows(rows.take(row), edges, excerpt, round_in_excerpt)


def launchers_by_round(observed: Observed) -> dict[int, set[int]]:
    """The sites of the operators that launched work in each round of the batch."""
    table = observed.rounds.table
    work = _work_rows(table.rows)
    work = work[table.rows.operator[work] != NO_OPERATOR]
    sites = table.operators.site_of(table.rows.operator[work])
    launchers = defaultdict(set)
    for round_, site in zip(observed.rounds.round[work].tolist(), sites.tolist(), strict=True):
        launchers[round_].add(site)
    return launchers


def _work_rows(rows: Rows) -> Ints:
    """The device events, the launch calls, and the calls that begin or end the capture of a graph."""
    is_work = (rows.origin != Origin.CALL) | np.isin(rows.launch, rows.launch[rows.role >= Role.KERNEL])
    return np.flatnonzero(is_work | (rows.role == Role.BEGIN_CAPTURE) | (rows.role == Role.END_CAPTURE))
