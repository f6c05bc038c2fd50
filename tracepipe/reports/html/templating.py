"""What the pages share: the templates, the names of links, and the limit on their size."""

import re
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tracepipe import prose
from tracepipe.names import short_hash
from tracepipe.reports import comparison_outline, history_outline, wording

PAGE_BYTES = 4_990_000
"""Just under 5 MB, so that the page can be attached to a ticket."""
SKIPPED_BYTES = 100_000
"""The most that the list of skipped files or runs may take of a page."""

_LONGEST_TEXT = 6000
_LONGEST_ANCHOR = 60
_NOT_IN_ANCHORS = re.compile(r"[^A-Za-z0-9_]+")


def anchor(name: str, rank: int | None, kind: str = "") -> str:
    """The id of a benchmark's section, such as `matmul-rank-0-3fa2c7b1`. It is the same in every run.

    The hash tells apart names that differ only in their punctuation, or beyond the part that is kept.
    """
    words = _NOT_IN_ANCHORS.sub("-", f"{wording.label(name, rank)} {kind}")[-_LONGEST_ANCHOR:].strip("-")
    return f"{words}-{short_hash(repr((name, rank, kind)), 8)}"


def within(budget: int, pieces: Iterable[Markup]) -> list[Markup]:
    """The first pieces, as many as fit in the budget of bytes."""
    kept = []
    for piece in pieces:
        if (budget := budget - len(piece.encode())) < 0:
            break
        kept.append(piece)
    return kept


def _shown(value: object) -> object:
    """Applied to every value that a template prints. One huge text must not use up the page."""
    if type(value) is not str:
        return value
    if (excess := len(value) - _LONGEST_TEXT) > 0:
        value = f"{value[:_LONGEST_TEXT]}... ({prose.counted(excess, 'more character')} left out)"
    return prose.printable(value)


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
        "comparison_outline": comparison_outline,
        "anchor": anchor,
    }
    functions = (prose.duration, prose.counted)
    environment.filters |= {function.__name__: function for function in functions}
    return environment
