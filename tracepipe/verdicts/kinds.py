"""Groups a benchmark's complete rounds into kinds of work, and labels each by how it differs from the commonest."""

from collections import Counter
from collections.abc import Hashable

from tracepipe.model import KindOfWork, Round
from tracepipe.names import clipped, kernel_label
from tracepipe.observing.observations import Observation, excess
from tracepipe.observing.recording import Recording
from tracepipe.observing.repeats import count_repeats
from tracepipe.options import Ignored

_LONGEST_NAME = 40


def kinds_of_work(recording: Recording, rounds: list[Round], ignored: Ignored) -> list[KindOfWork]:
    """Returns the kinds of work, the commonest first. Their times are filled in later."""
    groups: dict[Hashable, tuple[Observation, list[int]]] = {}
    for each in recording.observations:
        if complete := [rounds[index].number for index in each.rounds if rounds[index].complete]:
            keys = _grouping_keys(each, ignored) if len(recording.observations) > 1 else [None]
            group = next((groups[key] for key in keys if key in groups), (each, []))
            group[1].extend(complete)
            for key in keys:
                groups.setdefault(key, group)
    kinds = sorted(dict(groups.values()).items(), key=lambda kind: (-len(kind[1]), min(kind[1])))
    return [
        KindOfWork(
            rounds=sorted(numbers),
            time_ns=0,
            launches=sum(each.counts.values()),
            label=each.phase or _difference(each, kinds[0][0]),
            is_phase=bool(each.phase),
        )
        for each, numbers in kinds
    ]


def repeats_in_each_round(recording: Recording, rounds: list[Round]) -> int | None:
    """Returns how many times each complete round repeats one list of launches.

    Returns None if the rounds differ in that, or do not repeat.
    """
    working = [each for each in recording.observations if not each.is_empty]
    complete = [each for each in working if any(rounds[index].complete for index in each.rounds)]
    counts = set()
    for each in complete or working:
        counts.add(count_repeats(each))
        if 1 in counts or len(counts) > 1:
            return None
    return min(counts, default=None)


def _grouping_keys(observation: Observation, ignored: Ignored) -> list[Hashable]:
    """Returns two keys: what the host asked for, and what was launched. Rounds that share either are one kind.

    The operators show what the host asked for. Launches without an operator, such as a graph's nodes, are added by
    name.
    """
    launched, beyond_operators = Counter[Hashable](), Counter[Hashable]()
    for launch, count in observation.tally.items():
        if not (launch.is_gap or ignored(launch.name)):
            identity = launch.name, launch.graph, launch.grid if launch.is_node else ()  # capture fixes a node's grid
            launched[identity] += count
            if launch.is_node or not launch.operator:
                beyond_operators[identity] += count
    asked = observation.phase, observation.operators, frozenset(beyond_operators.items())
    return [asked, (observation.phase, frozenset(launched.items()))]


def _difference(kind: Observation, commonest: Observation) -> str:
    """Returns a label such as `with aten::item`, naming an operator or kernel that only one of the two has."""
    for word, ours, theirs in (("with", kind, commonest), ("without", commonest, kind)):
        if only := excess(dict.fromkeys(ours.counts, 1), theirs.counts):
            operators = {launch.operator for launch in theirs.tally}
            own = sorted((each for each in ours.tally if each.name in only), key=lambda each: each.call)
            name = next((each.operator for each in own if each.operator not in {"", *operators}), None)
            return f"{word} {clipped(name, _LONGEST_NAME) if name else kernel_label(own[0].name)}"
    return ""
