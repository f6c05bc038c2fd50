"""Works out which profiler sessions lost their first records, which the code calls a session's head.

CUPTI 24 to 28 drops the first k device records of each session, and k grows while the process lives. So one session is
evidence about the others of its process.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from itertools import accumulate

from msgspec import Struct

from tracepipe.manifest import Head
from tracepipe.observing.observations import Observation
from tracepipe.observing.parts import Part, split_into_parts
from tracepipe.observing.recording import Recording, Session
from tracepipe.traces.table import Origin, Role


class Opening(Enum):
    """How a session begins, as far as its own benchmark shows."""

    WHOLE = auto()
    """Its first launch has both call and record, or an equal replay follows it in the same session."""
    UNANSWERED = auto()
    """Its first launch has a call and no record."""
    TAIL = auto()
    """It opens with a replay that has only the last nodes of another replay."""
    EXPOSED = auto()
    """It opens with a graph, or a fill call without a device event, so a lost record would leave no sign."""
    UNCALLED = auto()
    """It opens with a kernel whose call is not recorded."""


class Start(Struct, frozen=True):
    """How one session opens.

    `persists` is false if a later session of the benchmark opens with more records, so that the loss was temporary.
    """

    session: Session
    opening: Opening
    persists: bool

    @property
    def is_cut(self) -> bool:
        return self.opening in (Opening.UNANSWERED, Opening.TAIL)

    @property
    def needs_other_sessions(self) -> bool:
        return self.opening not in (Opening.WHOLE, Opening.UNANSWERED)


def read_starts(recording: Recording) -> list[Start]:
    """Returns how each session of the recording opens.

    A session with events from before its first call is left out, as CUPTI would have dropped those first.
    """
    if not recording.sessions:
        return []
    observed = {index: each for each in recording.observations for index in each.rounds}
    replays = {each: list(split_into_parts(each)[1].values()) for each in recording.observations if each.replays}
    distinct = {each.launches: each for own in replays.values() for each in own}.values()

    @cache
    def is_tail(replay: Part) -> bool:
        return any(replay.graph == other.graph and replay.is_tail_of(other) for other in distinct)

    def opening(rounds: list[Observation]) -> tuple[Opening, int]:
        """Returns how the session opens, and how many records its first launch left."""
        first = rounds[0].launches[0]
        if not first.is_node:
            return _eager_opening(rounds[0]), int(not first.is_gap)
        head, *later = (replay for each in rounds for replay in replays.get(each, ()))
        if any(each.counts == head.counts for each in later):
            return Opening.WHOLE, head.recorded
        return Opening.TAIL if is_tail(head) else Opening.EXPOSED, head.recorded

    starts, fullest_later = [], {True: 0, False: 0}
    for session in sorted(recording.sessions, key=lambda each: -each.start):
        first = observed[session.rounds.start]
        if not first.early:
            kind, recorded = opening([observed[index] for index in session.rounds])
            is_graph = first.launches[0].is_node or first.launches[0].call is Role.GRAPH_LAUNCH
            starts.append(Start(session, kind, persists=recorded >= fullest_later[is_graph]))
            fullest_later[is_graph] = max(fullest_later[is_graph], recorded)
    return starts


def settle_heads(starts: Iterable[Start]) -> dict[Session, Head]:
    """Decides for each session, as far as the evidence goes, whether it lost its first records.

    Losses only grow. So a session that lost nothing shows that the earlier ones of its process lost nothing, unless it
    was an exception (see `_spared`). A lasting loss after the last such session shows that all later ones lost records
    too.
    """
    heads: dict[Session, Head] = {}
    for process in _processes(starts):
        wholes = [at for at, start in enumerate(process) if start.opening is Opening.WHOLE]
        last_whole, last_vouching = max(wholes, default=-1), max(set(wholes) - _spared(process), default=-1)
        has_lost = False
        for at, start in enumerate(process):
            if at <= last_vouching or start.opening is Opening.WHOLE:
                heads[start.session] = "whole"
            elif start.is_cut:
                heads[start.session], has_lost = "cut", has_lost or (start.persists and at > last_whole)
            elif has_lost:
                heads[start.session] = "follows_a_loss"
            elif start.opening is Opening.EXPOSED:
                heads[start.session] = "exposed"
    return heads


def _spared(process: list[Start]) -> set[int]:
    """Returns the indexes of the sessions that lost nothing by chance, and so say nothing about the others.

    Even a process that loses records spares a session now and then. A session counts as spared if it follows two or
    more sessions with a loss, and neither of its neighbours is known to be whole.
    """
    telling = [at for at, start in enumerate(process) if start.is_cut or start.opening is Opening.WHOLE]
    is_cut = [*(process[at].is_cut for at in telling), True]
    losses = list(accumulate(is_cut))
    lone = (at for place, at in enumerate(telling) if losses[place] >= 2 and is_cut[place - 1] and is_cut[place + 1])
    return {at for at in lone if not process[at].is_cut}


def _eager_opening(observation: Observation) -> Opening:
    """Returns how a session opens whose first launch is not a graph's node.

    A fill call without a device event may have had no bytes to write, so only the launch after it can show a loss.
    """
    launches = observation.launches
    first = next((each for each in launches if not (each.is_gap and each.call is Role.FILL_LAUNCH)), None)
    if first is not None and first.is_gap:
        return Opening.UNANSWERED
    if first is not launches[0]:
        return Opening.EXPOSED
    return Opening.WHOLE if first.origin is Origin.CALLED else Opening.UNCALLED


def _processes(starts: Iterable[Start]) -> Iterator[list[Start]]:
    """Yields the sessions of each process, in order of time.

    Unrelated recordings can share a pid. Correlation ids rise within a process, so one that does not starts another.
    """
    by_pid = defaultdict(list)
    for start in starts:
        by_pid[start.session.process].append(start)
    for candidates in by_pid.values():
        process: list[Start] = []
        for start in sorted(candidates, key=lambda each: each.session.start):
            if process and start.session.first_id <= process[-1].session.first_id:
                yield process
                process = []
            process.append(start)
        yield process
