"""The settings that all ways of recording share. This file does not import torch, so they can be checked quickly."""

import sys
import threading

from msgspec import Struct

from tracepipe.errors import TracepipeError


class Settings(Struct, frozen=True):
    """How to record. `timeout` is in seconds for each phase. `lead_in` counts launches, or is None to be measured."""

    timeout: float | None = None
    lead_in: int | None = None
    flush_l2: bool = False

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 < self.timeout < threading.TIMEOUT_MAX:
            raise TracepipeError(f"the timeout must be a positive number of seconds, not {self.timeout}")
        check_lead_in(self.lead_in)


def check_lead_in(size: object) -> None:
    if size is not None and (type(size) is not int or size < 0):
        raise TracepipeError(f"the lead-in must be a number of launches, 0 or more, not {size!r}")


def warn(message: str) -> None:
    """Prints a warning. It avoids `warnings`, which the user's program may have turned into exceptions."""
    print(f"tracepipe: {message}", file=sys.stderr)
