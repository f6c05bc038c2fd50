"""What the pages share: the templates, and the budget of bytes that keeps a page small."""

from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tracepipe import prose
from tracepipe.metrics import estimate
from tracepipe.names import clipped, short_name, short_names
from tracepipe.reports import history_outline, wording
from tracepipe.reports.analysis_outline import excerpt_table
from tracepipe.reports.html import drawings

_LONGEST_TEXT = 6000


def within(budget: int, pieces: Iterable[Markup]) -> list[Markup]:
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
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("tracepipe.reports.html"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "wording": wording,
        "history_outline": history_outline,
        "drawings": drawings,
        "excerpt_table": excerpt_table,
        "estimate": estimate,
    }
    functions = (prose.duration, prose.percent, prose.counted, short_name, short_names, clipped)
    environment.filters |= {function.__name__: function for function in functions}
    return environment
