"""Chooses the outline for a kind of result."""

from collections.abc import Iterator

from tracepipe.comparing.model import Comparison, Variants
from tracepipe.model import Report
from tracepipe.reports.analysis_outline import analysis_outline
from tracepipe.reports.comparison_outline import comparison_outline, variants_outline
from tracepipe.reports.document import Block

Result = Report | Comparison | Variants


def outline(result: Result, for_ticket: bool) -> Iterator[Block]:
    """A ticket has less room than a terminal, and a reader who has neither the machine nor the traces."""
    if isinstance(result, Report):
        return analysis_outline(result, for_ticket)
    if isinstance(result, Comparison):
        return comparison_outline(result, for_ticket)
    return variants_outline(result, for_ticket)
