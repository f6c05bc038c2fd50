"""The likely cause of a finding and what to do about it, as far as the evidence goes."""

from tracepipe.matching.differences import Differences
from tracepipe.model import Environment
from tracepipe.observing.recording import Recording
from tracepipe.verdicts.file_facts import FileFacts
from tracepipe.verdicts.rounds import FaultyRound

_HEAD_BUG_VERSIONS = range(24, 130100)
"""The versions of CUPTI that NVIDIA says drop a session's first records: CUDA 12.6 Update 2 to 13.0."""

LOST_HEAD = (
    "CUPTI drops the first records of a session from CUDA 12.6 Update 2 to 13.0, and more of them the longer a process "
    "lives: call tracepipe.protect() before profiling, or upgrade to CUDA 13.1."
)
UNEXPECTED = (
    "It is likely one-time work, such as autotuning or a lazy allocation: warm up for longer, or leave it out with "
    "--ignore."
)
UNLISTED = "It is counted in the time, and is likely an L2 flush or another library's work: --ignore leaves it out."
OTHER_THREAD = (
    "To settle it, stop unrelated threads while recording, as their work also slows the benchmark's, and start the "
    "benchmark's own threads inside its call."
)
SPILLOVER = "To avoid this, synchronise before the profiler starts."


def for_no_launch(found: Differences) -> str:
    """Returns the advice for a missing launch that left neither a launch call nor a device record."""
    if found.case.log and found.case.log.is_foreign:
        return "None of the log's kernels ran: the code likely fell back to eager, or this is another run's log."
    return "It was likely not launched, or the profiler was paused: check whether the code took another path."


def for_unrecorded(faulty: list[FaultyRound], recording: Recording, file_facts: FileFacts) -> str:
    """Returns the advice for a missing device record. Its place in the round suggests the cause."""
    if any(each.missing and each.missing.gap and each.missing.gap.error for own in faulty for each in own.occurrences):
        return "The launch failed, so the work never ran: check the status that the program's launch calls return."
    if file_facts.advice:
        return file_facts.advice
    lead = min(faulty, key=lambda each: each.observation.is_empty)
    positions = [each.difference.position for each in lead.occurrences]
    if lead.observation.is_empty and not lead.observation.replays:
        return "Device tracing likely failed: close other profilers, and record again."
    if positions[-1] == len(positions) - 1 and _may_lose_heads(recording, file_facts.environment):
        return f"The likely cause is a known bug. {LOST_HEAD}"
    if lead.observation.replays and any(each.missing and not each.missing.gap for each in lead.occurrences):
        return "The profiler likely lost nodes of a graph's replay: record again, or time the work without the graph."
    if positions[-1] == len(positions) - 1:
        return "Its timestamp likely fell before the start of the recording: leave a pause after the profiler starts."
    if positions[0] + len(positions) == lead.launches:
        return _for_lost_tail(faulty, lead, recording)
    return "Likely the launch failed, or the profiler could not time it: check the launch's status, and record again."


def _for_lost_tail(faulty: list[FaultyRound], lead: FaultyRound, recording: Recording) -> str:
    if any(sync.wait_ns < 0 for each in faulty for sync in recording.syncs[each.round]):
        return (
            "Kernels seem to end after the synchronise returned, so the device's clock is off, and the last ones fell "
            "outside the recording: leave a pause before the profiler stops."
        )
    if recording.synchronised[lead.round]:
        return "The round was synchronised, so the launch likely failed: check its status."
    return "It likely ended after the profiler stopped: synchronise every device before the end of a round."


def _may_lose_heads(recording: Recording, environment: Environment) -> bool:
    cupti = environment.cupti
    if not recording.is_cuda or environment.hip:
        return False
    return int(cupti) in _HEAD_BUG_VERSIONS if cupti and cupti.isdigit() else True


def for_doubt(faulty: list[FaultyRound], found: Differences) -> str:
    """Returns advice on how to find out whether the shorter rounds lost launches or did different work."""
    lead, recording = faulty[0], found.case.recording
    if lead.observation.replays and any(each.missing and each.missing.launch.is_node for each in lead.occurrences):
        awaited = "" if recording.syncs[lead.round] else "synchronise after each replay, or "
        return f"To settle it, {awaited}save the graph's dump beside the traces."
    if not lead.observation.has_calls:
        return "To settle it, record again with the launch calls left in the traces."
    if found.case.log:
        return "To settle it, give each round a log of its own, or pass the round's launches with --expect."
    if not any(each.operators for each in recording.observations):
        return "To settle it, record with ProfilerActivity.CPU too, or save the executor's log beside the traces."
    return "To settle it, save a log that lists each round's launches. If the work is one-time, warm up for longer."


def for_empty(found: Differences, file_facts: FileFacts) -> str:
    """Returns the advice for rounds that have no device event at all."""
    if file_facts.advice:
        return file_facts.advice
    if any(each.gaps for each in found.case.recording.observations):
        return "Work was launched, so device tracing likely failed, or another profiler was running: record again."
    if file_facts.manifest and file_facts.manifest.environment.gpu and not file_facts.manifest.selection:
        return (
            "Device tracing was switched on, so either nothing was launched, or another profiler was using the "
            "device: close it, and record again."
        )
    return "Likely nothing was launched, or the profiler ran without the device's ProfilerActivity: check both."
