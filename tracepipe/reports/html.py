"""One HTML file that fetches nothing. Each part has a budget of bytes, and says what did not fit."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tracepipe import prose
from tracepipe.metrics import estimate
from tracepipe.model import Report
from tracepipe.names import clipped, short_name, short_names
from tracepipe.reports import drawings, wording
from tracepipe.reports.analysis_outline import excerpt_table

_FINDINGS_BYTES = 600_000
_ROWS_BYTES = 900_000
_DETAILS_BYTES = 3_000_000
_LONGEST_TEXT = 6000


def render(report: Report) -> str:
    environment = _environment()
    parts: Any = environment.get_template("parts.html").module
    troubled, calm = ([each for ranks in groups for each in ranks] for groups in wording.faults_first(report))
    ordered = troubled + calm
    is_short = len(ordered) <= 3
    details = _within(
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
        findings=_within(_FINDINGS_BYTES, findings),
        rows=_within(_ROWS_BYTES, rows),
        has_ranks=has_ranks,
        details=details,
    )


def _within(budget: int, pieces: Iterable[Markup]) -> list[Markup]:
    kept = []
    for piece in pieces:
        if (budget := budget - len(piece.encode())) < 0:
            break
        kept.append(piece)
    return kept


def _shown(value: object) -> object:
    if isinstance(value, float):
        return round(value, 2)
    return prose.printable(clipped(value, _LONGEST_TEXT)) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tracepipe.reports"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "wording": wording,
        "drawings": drawings,
        "excerpt_table": excerpt_table,
        "estimate": estimate,
    }
    functions = (prose.duration, prose.percent, prose.counted, short_name, short_names, clipped)
    environment.filters |= {function.__name__: function for function in functions}
    return environment
