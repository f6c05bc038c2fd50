"""Findings about a round's time as a whole: it has none, it is impossible, or some of it may be unrecorded."""

from collections.abc import Iterator

from tracepipe.matching.differences import Differences
from tracepipe.matching.idle import Unexplained
from tracepipe.model import Finding, Round
from tracepipe.names import listed_names
from tracepipe.prose import duration
from tracepipe.verdicts import advice
from tracepipe.verdicts.file_facts import FileFacts
from tracepipe.verdicts.findings import by_rounds_met, finding


def empty_finding(empty: list[Round], found: Differences, file_facts: FileFacts) -> Finding:
    facts = "no device event was recorded, so there is no time."
    return finding("empty", "error", empty, facts, advice.for_empty(found, file_facts))


def timestamp_findings(found: Differences, rounds: list[Round]) -> Iterator[Finding]:
    if not found.mistimed:
        return
    kernels = by_rounds_met((event.name, event.round) for event, _ in found.mistimed)
    affected = [rounds[index] for index in sorted({event.round for event, _ in found.mistimed})]
    evidence = [each for _, ruling in found.mistimed for each in ruling.evidence]
    signs = ", or ".join(sorted({each.fact for each in evidence}))
    is_untimed = all(event.is_untimed for event, _ in found.mistimed)
    cause = "The profiler likely could not time it" if is_untimed else "Its end was likely recorded late, after a stall"
    facts = f"{listed_names(kernels)} {'has' if len(kernels) == 1 else 'have'} {signs}."
    remedy = f"{cause}. Such a round is left out of the time: record it again."
    yield finding("timestamps", "error", affected, facts, remedy, kernels=kernels, evidence=evidence)


def exposed_finding(exposed: list[Round], time_ns: int | None) -> Finding:
    """Returns the warning for rounds that may have lost their first records without any sign of it."""
    facts = (
        "the profiler may have dropped the first records unnoticed, because the session opens with a graph or with a "
        "memset call that has no device record. No later session of the process rules that out. If nothing was lost, "
        f"the time is {duration(time_ns)}, as shown; if something was, it is longer by an unknown amount."
    )
    remedy = f"To settle it, record again with a lead-in. {advice.LOST_HEAD}"
    return finding("missing", "warning", exposed, facts, remedy, cause="unrecorded", in_doubt=True)


def unexplained_finding(unexplained: Unexplained, rounds: list[Round], time_ns: int) -> Finding:
    if unexplained.is_in_graphs:
        where, source = "inside a graph's replay", "the later iterations of a loop node"
    else:
        where, source = "after the last kernel, while the host waited for the device", "kernels launched by a kernel"
    facts = (
        f"nothing is recorded for {duration(unexplained.idle_ns)} {where}. If the device was idle, the time is "
        f"{duration(time_ns)}, as shown; if it ran work that the profiler does not see, such as {source}, the time is "
        f"up to {duration(time_ns + unexplained.idle_ns)}."
    )
    affected = [rounds[index] for index in unexplained.rounds]
    remedy = "To settle it, time the same work with CUDA events, on a GPU that no other process uses."
    doubt = finding("unexplained_time", "warning", affected, facts, remedy, in_doubt=True)
    doubt.witnesses = ["clock"]
    return doubt
