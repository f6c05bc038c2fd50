"""Chooses the outline for a kind of result."""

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
    """A ticket has less room than a terminal, and a reader who has neither the machine nor the traces."""
    match result:
        case Report():
            return analysis_outline(result, for_ticket, by_operator)
        case Comparison():
            return comparison_outline(result, for_ticket)
        case Variants():
            return variants_outline(result, for_ticket)
        case History():
            return history_outline(result, for_ticket)
