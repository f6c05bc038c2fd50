"""The HTML pages. Each is one file that fetches nothing."""

from tracepipe.model import Report
from tracepipe.reports.html.analysis import analysis_page
from tracepipe.reports.html.history import history_page
from tracepipe.reports.view import View
from tracepipe.tracking.model import History


def render(result: Report | History, view: View) -> str:
    return analysis_page(result) if isinstance(result, Report) else history_page(result)
