"""Any result, whole, for programs."""

import msgspec

from tracepipe.reports.view import View


def render(result: msgspec.Struct, view: View) -> str:
    return msgspec.json.encode(result).decode() + "\n"
