"""The page of an analysis. Each part has a budget of bytes, and says what did not fit."""

from typing import Any

from tracepipe.model import Report
from tracepipe.reports import wording
from tracepipe.reports.html.templating import templates, within

_FINDINGS_BYTES = 600_000
_ROWS_BYTES = 900_000
_DETAILS_BYTES = 3_000_000


def analysis_page(report: Report) -> str:
    environment = templates()
    parts: Any = environment.get_template("parts.html").module
    troubled, calm = ([each for ranks in groups for each in ranks] for groups in wording.faults_first(report))
    ordered = troubled + calm
    is_short = len(ordered) <= 3
    details = within(
        _DETAILS_BYTES,
        (
            parts.details(
                each,
                index,
                is_short or not index or (index < min(len(troubled), 10) and each.status in ("faulty", "doubtful")),
            )
            for index, each in enumerate(ordered)
        ),
    )
    anchors = {(each.name, each.rank): index for index, each in enumerate(ordered[: len(details)])}
    items = zip(report.finding_list, wording.finding_items(report.finding_list), strict=True)
    findings = (parts.finding(item, anchors.get((each.benchmark or "", each.rank))) for each, item in items)
    has_ranks = any(each.rank is not None for each in ordered)
    slowest = {
        ranks[0].name: max(each.time_ns or 0 for each in ranks) for ranks in wording.by_name(ordered) if ranks[1:]
    }
    rows = (parts.row(each, anchors.get((each.name, each.rank)), has_ranks, slowest.get(each.name)) for each in ordered)
    return environment.get_template("report.html").render(
        report=report,
        verdict=wording.verdict(report),
        findings=within(_FINDINGS_BYTES, findings),
        rows=within(_ROWS_BYTES, rows),
        has_ranks=has_ranks,
        details=details,
    )
