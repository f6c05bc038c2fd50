"""Inductor's `TORCH_LOGS=output_code`: the generated wrapper of each graph."""

from collections.abc import Iterator

from tracepipe.logs.inductor_wrapper import sure_launches
from tracepipe.logs.listing import WILDCARD, Listing, LogFormat

_TAG = "[__output_code]"
_START = "Output code:"
_END = "Output code written to:"


def _pick(text: str) -> list[str]:
    """Keeps the lines with the logger's tag. If TORCH_LOGS_FORMAT removed the tag, all lines are kept."""
    lines = text.split("\n")
    if _TAG not in text:
        return lines
    return [line.partition(_TAG)[2].removeprefix(" ") for line in lines if _TAG in line]


def _parse(picked: list[str]) -> Iterator[Listing]:
    starts = [index for index, line in enumerate(picked) if line.rstrip().endswith(_START)]
    for start, stop in zip(starts, [*starts[1:], len(picked)], strict=False):
        module = picked[start + 1 : stop]
        if (end := next((index for index, line in enumerate(module) if _END in line), None)) is not None:
            # Whatever else the wrapper calls may launch anything.
            yield Listing([*sure_launches(module[:end]), WILDCARD], exact=True)


INDUCTOR = LogFormat("Inductor code", _START, _pick, _parse)
