"""Times and judges all benchmarks of a batch."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from tracepipe.matching.match import Match
from tracepipe.model import Benchmark, Finding
from tracepipe.options import Ignored
from tracepipe.timing import kernel_statistics, time_rounds
from tracepipe.traces.rounds import Rounds
from tracepipe.traces.table import Mask, Origin
from tracepipe.verdicts.benchmark import judge
from tracepipe.verdicts.members import Member


def judge_all(
    rounds: Rounds, members: list[Member], matches: list[Match], ignored: Ignored
) -> list[tuple[Benchmark, list[Finding]]]:
    events, size = rounds.events, len(rounds.signatures)
    order = [round_ for member in members for round_ in member.rounds]
    owner, numbers = np.zeros(size, np.int64), np.zeros(size, np.int64)
    owner[order] = np.repeat(np.arange(len(members)), [len(member.rounds) for member in members])
    numbers[order] = [number for member in members for number in member.numbers]

    names: dict[str, int] = {}
    name = np.array([names.setdefault(site.name, len(names)) for site in rounds.sites], np.int64)[events.site]
    group = owner[rounds.round] * len(names) + name
    counted = _launched_in_round(rounds, members, matches) & ~np.array(list(map(ignored, names)), bool)[name]
    timed = time_rounds(rounds, numbers.tolist(), counted, np.isin(group, list(_listed_groups(matches, names))))

    broken = _broken_events(rounds, counted)
    judged, chosen = [], np.zeros(size, bool)
    for member, each in zip(members, matches, strict=True):
        own = [timed[round_] for round_ in member.rounds]
        first_rows = [rounds.bounds[round_] for round_ in member.rounds]
        impossible = [
            (index, *event)
            for index, round_ in enumerate(member.rounds if broken else ())
            for event in broken.get(round_, ())
        ]
        judged.append(judge(member, each, own, first_rows, events, impossible, ignored))
        chosen[[round_ for round_ in member.rounds if timed[round_].complete] or member.rounds] = True

    used = counted & chosen[rounds.round]
    statistics = kernel_statistics(
        group[used], rounds.round[used], events.duration[used], numbers, list(names), len(members)
    )
    for (benchmark, _), kernels in zip(judged, statistics, strict=True):
        benchmark.kernels = kernels
    return judged


def _launched_in_round(rounds: Rounds, members: list[Member], matches: list[Match]) -> Mask:
    """All events but spill-over, some of which a log may have claimed for its round."""
    own: Mask = rounds.events.origin != Origin.SPILLOVER
    if not own.all():
        for member, each in zip(members, matches, strict=True):
            for shape in each.shapes:
                for round_ in map(member.rounds.__getitem__, shape.rounds):
                    own[rounds.bounds[round_] + len(shape.spilled) : rounds.bounds[round_ + 1]] = True
    return own


def _listed_groups(matches: list[Match], names: dict[str, int]) -> Iterator[int]:
    for owner, each in enumerate(matches):
        if each.listed is not None:
            listed = {entry.name for shape in each.shapes for entry in shape.tally if entry.key in each.listed.keys}
            yield from (owner * len(names) + names[name] for name in listed if name in names)


def _broken_events(rounds: Rounds, counted: Mask) -> dict[int, list[tuple[str, bool]]]:
    """By round: the name of each impossibly timed event, and whether it is stalled rather than untimed."""
    broken = defaultdict(list)
    for row in np.flatnonzero(counted & (rounds.events.untimed | rounds.stalled)).tolist():
        broken[int(rounds.round[row])].append((rounds.sites[rounds.events.site[row]].name, bool(rounds.stalled[row])))
    return broken
