"""One benchmark's device events as columns, kept only for `tracepipe.events`."""

import numpy as np
from msgspec import Struct

from tracepipe.model import Difference
from tracepipe.traces.arrays import Ints, Mask
from tracepipe.traces.markers import OUTSIDE
from tracepipe.traces.rounds import Rounds
from tracepipe.traces.table import NO_OPERATOR, Role, Site


class Listing(Struct):
    """One benchmark's device events: those of its rounds, in order, and then those in no round.

    `round` is an index among its rounds, or OUTSIDE. `site` and `operator` are indexes into `sites`.
    """

    sites: list[Site]
    round: Ints
    site: Ints
    operator: Ints
    start: Ints
    duration: Ints
    untimed: Mask
    set_apart: Mask
    spilled: Mask
    missing: list[tuple[int, Difference]] = []


def list_events(rounds: Rounds, own: list[int], files: list[int]) -> Listing:
    """`own` are the benchmark's rounds, and `files` the traces whose events outside all rounds go with it."""
    table, rows = rounds.table, rounds.table.rows
    parts = [rounds.events[rounds.bounds[each] : rounds.bounds[each + 1]] for each in own]
    for file in files:
        span = np.arange(*np.searchsorted(rows.trace, [file, file + 1]))
        parts.append(span[(rounds.round[span] == OUTSIDE) & (rows.role[span] >= Role.KERNEL)])
    chosen = np.concatenate([np.zeros(0, np.int64), *parts])
    round_ = np.repeat([*range(len(own)), *[OUTSIDE] * len(files)], list(map(len, parts))).astype(np.int64)
    taken, operator = rows.take(chosen), table.operators.site_of(rows.operator[chosen])
    used, places = np.unique(np.append(taken.site, operator[operator != NO_OPERATOR]), return_inverse=True)
    operator[operator != NO_OPERATOR] = places[len(chosen) :]
    sites = [table.sites[each] for each in used.tolist()]
    times = taken.start, taken.duration, taken.untimed
    return Listing(
        sites, round_, places[: len(chosen)], operator, *times, rounds.set_apart[chosen], np.zeros(len(chosen), bool)
    )
