"""The page of an analysis. The verdict, the findings and the table are plain HTML; scripts draw the sections."""

from functools import partial
from typing import Any

from tracepipe.model import Report
from tracepipe.reports import wording
from tracepipe.reports.html.packing import Packed, pack
from tracepipe.reports.html.sections import entries_of, section_parts
from tracepipe.reports.html.templating import PAGE_BYTES, SKIPPED_BYTES, templates, within

_FINDINGS_BYTES = 700_000
_ROWS_BYTES = 1_800_000


def analysis_page(report: Report) -> str:
    """Each list has a budget of bytes, and the sections get what is left. The page says what did not fit."""
    macros: Any = templates().get_template("parts.html").module
    troubled, others = wording.faults_first(report)
    groups = list(entries_of(troubled + others, report.finding_list))
    entries = [each for ranks in groups for each in ranks]
    has_ranks = any(each.rank is not None for each in report.benchmarks)

    # A finding about all ranks of a benchmark has no rank, and links to the first.
    anchors: dict[tuple[str | None, int | None], str] = {
        (ranks[0].benchmark.name, None): ranks[0].anchor for ranks in groups
    }
    anchors |= {(each.benchmark.name, each.benchmark.rank): each.anchor for each in entries}
    items = zip(report.finding_list, wording.finding_items(report.finding_list), strict=True)
    findings = (macros.finding(item, anchors.get((each.benchmark, each.rank))) for each, item in items)
    page = partial(
        templates().get_template("report.html").render,
        report=report,
        verdict=wording.verdict(report),
        has_ranks=has_ranks,
        findings=within(_FINDINGS_BYTES, findings),
        rows=within(_ROWS_BYTES, (macros.row(each, has_ranks) for each in entries)),
        skipped=within(SKIPPED_BYTES, map(macros.skipped_file, report.skipped)),
    )
    room = PAGE_BYTES - len(page(packed=Packed("", 0)).encode())
    return page(packed=pack(section_parts(groups), room))
