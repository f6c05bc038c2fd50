"""The complete result as JSON, for other programs to read."""

import msgspec

from tracepipe.reports.view import View


def render(result: msgspec.Struct, view: View) -> str:
    return msgspec.json.encode(result).decode() + "\n"
