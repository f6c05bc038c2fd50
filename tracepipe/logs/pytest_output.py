"""Finds where one test's output ends and the next one's begins, in the output of pytest."""

import re
import string
from collections.abc import Iterator

_NODE_ID = re.compile(r"\.py::[\w:]+(?:\[.*?\](?= |$))?", re.MULTILINE)
_PATH_CHARACTERS = string.ascii_letters + string.digits + "_/-"
_VERDICT = re.compile(r"PASSED|FAILED|SKIPPED|ERROR|XFAIL|XPASS")
_CAPTURE_HEADING = re.compile(r"_ ([\w.]{0,200}test\w{0,200}(?:\[.{0,2000}\])?) _+ *$", re.MULTILINE)
_SESSION_END = re.compile(r"== \d+ (?:passed|failed)")


def names_a_test(text: str) -> bool:
    return ".py::" in text


def title_changes(text: str) -> list[tuple[int, str | None]]:
    """The offsets at which the running test changes, each with the new test's name, or None if no test runs."""
    starts = list(_node_ids(text)) if ":" in text else []
    starts += [(match.end(), match[1]) for match in _CAPTURE_HEADING.finditer(text)]
    if "=" in text:
        starts += [(match.end(), None) for match in _SESSION_END.finditer(text)]
    return sorted(starts, key=lambda start: start[0])


def _node_ids(text: str) -> Iterator[tuple[int, str | None]]:
    position = 0
    while (found := text.find(".py::", position)) >= 0:
        position = found + 1
        before = text[max(text.rfind("\n", max(0, found - 400), found) + 1, found - 400, 0) : found]
        if (match := _NODE_ID.match(text, found)) and '{"' not in before:
            stem = before[len(before.rstrip(_PATH_CHARACTERS)) :]
            # In `PASSED a.py::test`, the test is over.
            yield match.end(), None if _VERDICT.search(before) else stem + match[0]
