"""What nsys says of its own losses, and what its users can do about them."""

import re
from collections.abc import Iterator

from tracepipe.model import Finding
from tracepipe.prose import counted
from tracepipe.traces.nsight.database import Database
from tracepipe.traces.nsight.rows import PROCESS_SHIFT
from tracepipe.traces.trace import Notes

_ENDED_EARLY = "Not all CUDA events might have been collected"
"""nsys says this whenever a recording ends before the program does, as it is meant to with a capture range."""
_LOSS = re.compile(f"incomplete CUPTI events dropped|CUPTI dropped|Some CUPTI events might be missing|{_ENDED_EARLY}")
"""Only these words are quoted, as the rest of a message may hold a path."""
_ADVICE = (
    "Record again with --trace=cuda,nvtx, and let the program synchronise and exit normally, so that Nsight Systems "
    "can flush its buffers."
)
_WHOLE_REPLAYS = (
    "Nsight Systems recorded each replay of a CUDA graph as one span. Its time includes the pauses between its nodes, "
    "and the nodes were not checked, against a log or otherwise. Record with --cuda-graph-trace=node to see them."
)


def loss_messages(database: Database, has_capture_range: bool) -> dict[int | None, str]:
    """By the global id of the process, or None for a message of the profiler as a whole."""
    messages: dict[int | None, str] = {}
    for text, process in database.rows("DIAGNOSTIC_EVENT", ("text", "globalPid")):
        if (loss := _LOSS.search(str(text))) and not (has_capture_range and loss[0] == _ENDED_EARLY):
            messages[process >> PROCESS_SHIFT if process and process > 0 else None] = loss[0]
    return messages


def notes_on(loss_message: str | None, unplaced_launches: int, has_whole_replays: bool) -> Notes:
    findings = list(_doubts(loss_message, unplaced_launches))
    if has_whole_replays:
        findings.append(Finding(kind="set_aside", severity="info", message=_WHOLE_REPLAYS))
    return Notes(tuple(findings), _ADVICE)


def _doubts(loss_message: str | None, unplaced_launches: int) -> Iterator[Finding]:
    facts = []
    if loss_message:
        facts.append(f'Nsight Systems says that it may have dropped events ("{loss_message}").')
    if unplaced_launches:
        lost = counted(unplaced_launches, "launch", "launches")
        facts.append(f"By the grid ids, {lost} at the edges of rounds left no record.")
    if facts:
        message = f"{' '.join(facts)} If that was in rounds that look complete, the time is too low. {_ADVICE}"
        yield Finding(kind="dropped", severity="warning", in_doubt=True, message=message, advice=_ADVICE)
