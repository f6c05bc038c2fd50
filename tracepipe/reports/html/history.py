"""The page of a history: a plot for each benchmark, those with the largest recent changes first."""

from functools import partial
from typing import Any, NamedTuple

from tracepipe.model import Status
from tracepipe.reports.history_outline import headline, ranked_changes
from tracepipe.reports.html.plots import Scale
from tracepipe.reports.html.templating import PAGE_BYTES, SKIPPED_BYTES, templates, within
from tracepipe.tracking.model import TROUBLED, History, Series


class _Plot(NamedTuple):
    """SVG paths for the trusted times, for the changes, and for the dots of the faulty and of the doubtful runs."""

    scale: Scale
    line: str
    changes: str
    dots: dict[Status, str]


def history_page(history: History) -> str:
    macros: Any = templates().get_template("history_parts.html").module
    changed = [series for series, step in ranked_changes(history)]
    recent = [each for each in changed if each.changes[-1].run >= history.first_recent_run]
    troubled = [each for each in history.series if each.unconfirmed or each.statuses[-1] in TROUBLED]
    ordered = list({id(each): each for each in (*recent, *troubled, *changed, *history.series)}.values())
    page = partial(
        templates().get_template("history.html").render,
        history=history,
        verdict=headline(history),
        skipped=within(SKIPPED_BYTES, map(macros.skipped_run, history.skipped)),
    )
    room = PAGE_BYTES - len(page(plots=[]).encode())
    return page(plots=within(room, (macros.series(each, _plot(each), history) for each in ordered)))


def _plot(series: Series) -> _Plot:
    scale = Scale(series.times_ns)
    points = list(enumerate(zip(series.times_ns, series.statuses, strict=True)))
    line = scale.line((run, time) for run, (time, status) in points if time and status != "doubtful")
    dots = {kind: scale.dots((run, time) for run, (time, status) in points if status == kind) for kind in TROUBLED}
    changes = "".join(
        f"M{step.run - 0.5} {scale.y(step.before_ns)}V{scale.y(step.after_ns)}" for step in series.changes
    )
    return _Plot(scale, line, changes, dots)
