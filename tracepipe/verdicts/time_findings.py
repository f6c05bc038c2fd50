"""The findings about a round's time as a whole: there is none, it is impossible, or a part of it may not show."""

from collections.abc import Iterator

from tracepipe.matching.differences import Differences
from tracepipe.matching.idle import Unexplained
from tracepipe.model import Finding, Round
from tracepipe.names import listed_names
from tracepipe.prose import duration
from tracepipe.verdicts import advice
from tracepipe.verdicts.findings import by_rounds_met, finding
from tracepipe.verdicts.profile import Profile


def empty_finding(empty: list[Round], found: Differences, profile: Profile) -> Finding:
    facts = "no device event was recorded, so there is no time."
    return finding("empty", "error", empty, facts, advice.for_empty(found, profile))


def timestamp_findings(found: Differences, rounds: list[Round]) -> Iterator[Finding]:
    if not found.mistimed:
        return
    kernels = by_rounds_met((event.name, event.round) for event, _ in found.mistimed)
    affected = [rounds[index] for index in sorted({event.round for event, _ in found.mistimed})]
    evidence = [each for _, ruling in found.mistimed for each in ruling.evidence]
    signs = ", or ".join(sorted({each.fact for each in evidence}))
    is_untimed = all(event.is_untimed for event, _ in found.mistimed)
    cause = "The profiler likely could not time it" if is_untimed else "Its end was likely stamped late, after a stall"
    facts = f"{listed_names(kernels)} {'has' if len(kernels) == 1 else 'have'} {signs}."
    remedy = f"{cause}. Such a round does not count for the time: record it again."
    yield finding("timestamps", "error", affected, facts, remedy, kernels=kernels, evidence=evidence)


def exposed_finding(exposed: list[Round], time_ns: int | None) -> Finding:
    facts = (
        "the session opens with a graph or an unanswered fill, so a lost first record would leave no sign, and no "
        f"later session of the process is known to be whole. If nothing was lost, the time is {duration(time_ns)}, as "
        "shown; if something was, it is longer by an unknown amount."
    )
    remedy = f"To settle it, record again with a lead-in. {advice.LOST_HEAD}"
    return finding("missing", "warning", exposed, facts, remedy, cause="unrecorded", in_doubt=True)


def unexplained_finding(unexplained: Unexplained, rounds: list[Round], time_ns: int) -> Finding:
    if unexplained.is_in_graphs:
        where, source = "inside a graph's replay", "a loop node's further turns"
    else:
        where, source = "after the last kernel, while the host waited for the device", "kernels that a kernel launched"
    facts = (
        f"{duration(unexplained.idle_ns)} pass {where}, with nothing recorded. If the device was idle, the time is "
        f"{duration(time_ns)}, as shown; if it ran work that the profiler does not see, such as {source}, the time is "
        f"up to {duration(time_ns + unexplained.idle_ns)}."
    )
    affected = [rounds[index] for index in unexplained.rounds]
    remedy = "To settle it, time the same work with device events, on a GPU that no other process uses."
    return finding("unexplained_time", "warning", affected, facts, remedy, in_doubt=True)
