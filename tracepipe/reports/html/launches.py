"""How a launch is described in the strips of rounds and in the timeline."""

from tracepipe.model import Fault
from tracepipe.prose import duration, printable
from tracepipe.reports import wording
from tracepipe.reports.html.blocks import LaunchState

MARKS = {"missing": "\N{MULTIPLICATION SIGN}", "doubtful": "?", "extra": "+"}
"""The label of a box that is too narrow for a word."""


def state_of(fault: Fault | None, in_doubt: bool) -> LaunchState:
    if in_doubt:
        return "doubtful"
    return "recorded" if fault is None else "extra" if fault == "unexpected" else "missing"


def tooltip(position: int, state: LaunchState, kernel: str | None, duration_ns: int | None) -> str:
    text = f"Launch {position + 1:,}, {state}: {printable(wording.launch_label(kernel))}"
    if duration_ns is None:
        return text
    return f"{text}, {'about ' if state in ('missing', 'doubtful') else ''}{duration(duration_ns)}"
