"""Turns Nsight Systems' own warnings, and other signs of loss in its recordings, into findings."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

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


class Signs(NamedTuple):
    """What a recording shows about one process, beyond its rows."""

    loss_message: str | None
    """The words in which nsys says that it may have dropped events, or None."""
    unplaced_launches: int
    """The number of lost launches that lie between rounds and could not be placed in one."""
    open_ranges: int
    """The number of NVTX ranges that would be rounds but never ended."""
    has_closed_ranges: bool
    has_whole_replays: bool
    """Whether a graph's replay was recorded as one span, without its nodes."""
    is_stale: bool
    """Whether the export is older than the report beside it."""


def loss_messages(database: Database, processes: Container[int], has_capture_range: bool) -> dict[int | None, str]:
    """Returns nsys's warnings of dropped events by process. Those about none of `processes` are under None."""
    messages: dict[int | None, str] = {}
    for text, global_id in database.rows("DIAGNOSTIC_EVENT", ("text", "globalPid")):
        process = (global_id or 0) >> PROCESS_SHIFT
        is_of_a_helper = process > 0 and process not in processes
        if (loss := _LOSS.search(str(text))) and not (
            loss[0] == _ENDED_EARLY and (has_capture_range or is_of_a_helper)
        ):
            messages[process if process in processes else None] = loss[0]
    return messages


def notes_on(signs: Signs) -> Notes:
    return Notes(tuple(_findings(signs)), _ADVICE)


def _findings(signs: Signs) -> Iterator[Finding]:
    facts = []
    if signs.loss_message:
        facts.append(f'Nsight Systems says that it may have dropped events ("{signs.loss_message}").')
    if signs.unplaced_launches:
        lost = counted(signs.unplaced_launches, "launch", "launches")
        facts.append(f"Holes in the kernels' grid ids show that {lost} at the edges of rounds left no record.")
    if facts:
        message = f"{' '.join(facts)} If that was in rounds that look complete, the time is too low. {_ADVICE}"
        yield Finding(kind="dropped", severity="warning", in_doubt=True, message=message, advice=_ADVICE)
    if signs.open_ranges:
        message = (
            f"{counted(signs.open_ranges, 'NVTX range')} never ended, and so could not be used to mark a round. "
            "Either the program stopped inside the range, or the range was never popped."
        )
        yield Finding(kind="unfinished", severity="warning", in_doubt=not signs.has_closed_ranges, message=message)
    if signs.is_stale:
        message = "The export is older than the .nsys-rep beside it, so it may be of an earlier run. Export it again."
        yield Finding(kind="unfinished", severity="warning", in_doubt=True, message=message)
    if signs.has_whole_replays:
        yield Finding(kind="set_aside", severity="info", message=_WHOLE_REPLAYS)
