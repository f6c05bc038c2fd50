"""One benchmark's device events as columns, kept only for `tracepipe.events`."""

import numpy as np
from msgspec import Struct

from tracepipe.model import Difference
from tracepipe.traces.arrays import Ints, Mask
from tracepipe.traces.markers import OUTSIDE
from tracepipe.traces.rounds import Rounds
from tracepipe.traces.table import NO_OPERATOR, Role, Site


class Listing(Struct):
    """One benchmark's device events, as columns: those of its rounds in order, and then those in no round."""

    sites: list[Site]
    round: Ints
    """The index of each event's round among the benchmark's rounds, or OUTSIDE."""
    site: Ints
    """The index of each event in `sites`."""
    operator: Ints
    """The index in `sites` of the operator that launched each event, or NO_OPERATOR."""
    start: Ints
    duration: Ints
    untimed: Mask
    set_apart: Mask
    """Selects the L2 flushes of a timing loop, and the sleeps and barriers beside them."""
    spilled: Mask
    """Selects the events that were launched before the recording began."""
    missing: list[tuple[int, Difference]] = []
    """Each missing launch, with the index of its round."""


def list_events(rounds: Rounds, own: list[int], files: list[int]) -> Listing:
    """Lists the events of the rounds `own`, and then the events of the traces `files` that are in no round."""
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
