"""Chooses what the terminal and Markdown reports contain for each type of result."""

from collections.abc import Iterator

from tracepipe.comparing.model import Comparison, Variants
from tracepipe.model import Report
from tracepipe.reports.analysis_outline import analysis_outline
from tracepipe.reports.comparison_outline import comparison_outline, variants_outline
from tracepipe.reports.document import Block
from tracepipe.reports.history_outline import history_outline
from tracepipe.tracking.model import History

Result = Report | Comparison | Variants | History


def outline(result: Result, for_ticket: bool, by_operator: bool) -> Iterator[Block]:
    """`for_ticket` gives fewer rows, and adds what a reader without the traces needs, such as the versions."""
    match result:
        case Report():
            return analysis_outline(result, for_ticket, by_operator)
        case Comparison():
            return comparison_outline(result, for_ticket)
        case Variants():
            return variants_outline(result, for_ticket)
        case History():
            return history_outline(result, for_ticket)
