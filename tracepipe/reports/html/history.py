"""The page of a history: a plot for each benchmark, those with the largest recent changes first."""

from typing import Any, NamedTuple

from tracepipe.reports.history_outline import headline, ranked_changes
from tracepipe.reports.html.templating import templates, within
from tracepipe.tracking.model import History, Series

_PLOTS_BYTES = 4_700_000
_HEIGHT = 99
_LEAST_RANGE = 0.1
"""A plot spans at least this share of the time, so that the noise of a steady benchmark looks as small as it is."""


class Plot(NamedTuple):
    """SVG paths in which x is the run's position, and y runs from 0 at `top_ns` to 99 at `bottom_ns`.

    `marks` has the path of the faulty runs and that of the doubtful ones.
    """

    top_ns: float
    bottom_ns: float
    line: str
    levels: str
    marks: dict[str, str]


def history_page(history: History) -> str:
    parts: Any = templates().get_template("history_parts.html").module
    changed = [series for series, step in ranked_changes(history)]
    recent = [each for each in changed if each.changes[-1].run >= history.first_recent_run]
    troubled = [each for each in history.series if each.unconfirmed or each.statuses[-1] in ("faulty", "doubtful")]
    ordered = list({id(each): each for each in (*recent, *troubled, *changed, *history.series)}.values())
    return (
        templates()
        .get_template("history.html")
        .render(
            history=history,
            verdict=headline(history),
            plots=within(_PLOTS_BYTES, (parts.series(each, _plot(each), history) for each in ordered)),
        )
    )


def _plot(series: Series) -> Plot:
    known = [time for time in series.times_ns if time] or [1]
    margin = max(0, _LEAST_RANGE * max(known) - (max(known) - min(known))) / 2
    top, bottom = max(known) + margin, min(known) - margin

    def height(time: int | None) -> int:
        return round(_HEIGHT * (top - time) / (top - bottom)) if time else _HEIGHT

    points = list(enumerate(zip(series.times_ns, series.statuses, strict=True)))
    trusted = [f"{run} {height(time)}" for run, (time, status) in points if time and status != "doubtful"]
    marks = {
        kind: "".join(f"M{run} {height(time)}h0" for run, (time, status) in points if status == kind)
        for kind in ("faulty", "doubtful")
    }
    levels = "".join(f"M{step.run - 0.5} {height(step.before_ns)}V{height(step.after_ns)}" for step in series.changes)
    return Plot(top, bottom, f"M{' '.join(trusted)}h0" if trusted else "", levels, marks)
