"""Cuts one file into rounds: at its marked ranges, and then at the flushes of any timing loop."""

import re
from typing import NamedTuple

import numpy as np

from tracepipe.traces.arrays import Ints, Mask
from tracepipe.traces.flushes import FEWEST_CALLS, choose_flushes
from tracepipe.traces.loops import find_loop
from tracepipe.traces.markers import OUTSIDE, HostWork, Piece, Pieces, in_ranges, mark_rounds
from tracepipe.traces.marks import FLUSH_MARK, MARKS_OF_ONE_CALL, Mark
from tracepipe.traces.table import NO_OPERATOR, Origin, Role, Rows, Site
from tracepipe.traces.trace import Trace


class FileCut(NamedTuple):
    """How one file is cut into rounds.

    `round` gives each row the index of its round in `pieces`, or OUTSIDE. `set_apart` selects the flushes, which are in
    no round.
    """

    pieces: Pieces
    round: Ints
    set_apart: Mask


def cut_file(
    trace: Trace,
    pattern: re.Pattern[str],
    rows: Rows,
    host: HostWork,
    is_large_fill: Mask,
    sites: list[Site],
    has_calls: bool,
) -> FileCut | None:
    """Returns the file's rounds, or None if the whole file is one round."""
    marked = mark_rounds(trace.markers, pattern, rows, host, has_calls)
    if not trace.may_hold_loops:
        is_flush = np.zeros(len(is_large_fill), bool)
    elif flush_marks := [each for each in trace.markers if each.name == FLUSH_MARK and not each.on_device]:
        is_flush = (in_ranges(flush_marks, rows, host, has_calls) != OUTSIDE) & (rows.role >= Role.KERNEL)
    else:
        is_flush = choose_flushes(rows, is_large_fill, sites)
    whole = Pieces([Piece(Mark(), 0, 0, int(host.digest.sum()))], "", False, 0), np.zeros(len(is_flush), np.int64)
    pieces, round_ = marked or whole
    by_marks = FileCut(pieces, round_, is_flush & (round_ == OUTSIDE))
    by_flushes = None if pieces.mark_kind in MARKS_OF_ONE_CALL else _cut_loops(by_marks, rows, host, is_flush, sites)
    return by_flushes or (by_marks if marked else None)


def _cut_loops(by_marks: FileCut, rows: Rows, host: HostWork, is_flush: Mask, sites: list[Site]) -> FileCut | None:
    """Cuts each round that is a timing loop into one round for each call. Returns None if no round is a loop.

    This changes `rows`: if a call begins in the middle of a graph, its first node is marked as the start of a replay.
    """
    pieces, round_, set_apart = by_marks
    flushes = np.bincount(round_[is_flush & (round_ != OUTSIDE)], minlength=len(pieces.rounds))
    if flushes.max() < FEWEST_CALLS:
        return None
    cut: list[Piece] = []
    recut = np.full(len(round_), OUTSIDE)
    by_round = np.argsort(round_, kind="stable")
    edges = np.searchsorted(round_[by_round], np.arange(len(pieces.rounds) + 1))
    for index, piece in enumerate(pieces.rounds):
        own = by_round[edges[index] : edges[index + 1]]
        launches = own[(rows.origin[own] < Origin.EARLY) | (rows.origin[own] == Origin.GAP)]
        loop = find_loop(rows.take(launches), is_flush[launches], sites) if flushes[index] >= FEWEST_CALLS else None
        if loop is None:
            recut[own] = len(cut)
            cut.append(piece)
            continue
        set_apart[launches[loop.set_apart]] = True
        fullest = launches[slice(*max(loop.calls, key=lambda call: call[1] - call[0]))]
        operators = np.unique(rows.operator[fullest][rows.operator[fullest] != NO_OPERATOR])
        call = Piece(piece.mark._replace(number=None), 0, 0, int(host.digest[operators - host.first_row].sum()))
        for start, stop in loop.calls:
            recut[launches[start:stop]] = len(cut)
            cut.append(call)
            if rows.origin[launches[start]] == Origin.NODE:
                rows.origin[launches[start]] = Origin.FIRST_NODE
    return FileCut(pieces._replace(rounds=cut, at_flushes=True), recut, set_apart) if len(cut) > len(flushes) else None
