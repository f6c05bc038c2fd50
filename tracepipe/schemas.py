"""JSON Schemas of the files that tracepipe writes, made from their types: `python -m tracepipe.schemas DIR`."""

import sys
from pathlib import Path

import msgspec

from tracepipe.comparing.model import Comparison, Variants
from tracepipe.logs.json_lines import Launch
from tracepipe.manifest import Manifest
from tracepipe.model import Report
from tracepipe.tracking.model import History

_TYPES = {
    "report": Report,
    "comparison": Comparison,
    "variants": Variants,
    "history": History,
    "manifest": Manifest,
    "launch-log": Launch,
}
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schemas() -> dict[str, bytes]:
    """By file name."""
    return {
        f"{name}.schema.json": msgspec.json.format(msgspec.json.encode(_DIALECT | msgspec.json.schema(kind))) + b"\n"
        for name, kind in _TYPES.items()
    }


if __name__ == "__main__":
    for file_name, content in schemas().items():
        Path(sys.argv[1], file_name).write_bytes(content)
