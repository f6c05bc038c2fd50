"""What `tracepipe record` asks of the processes that it starts, and how they answer."""

import os
from pathlib import Path
from typing import Self
from uuid import uuid4

import msgspec
from msgspec import Struct

from tracepipe.recording.settings import Settings

_VARIABLE = "TRACEPIPE_RECORD"


class Request(Struct, frozen=True):
    """Where and how to record. Each process writes a file into `answers` for each benchmark folder that it creates."""

    out: str
    answers: str
    settings: Settings

    @classmethod
    def from_environment(cls) -> Self:
        return msgspec.json.decode(os.environ[_VARIABLE], type=cls)

    def as_environment(self) -> dict[str, str]:
        return {_VARIABLE: msgspec.json.encode(self).decode()}

    def report(self, folder: Path) -> None:
        Path(self.answers, uuid4().hex).write_text(str(folder.relative_to(self.out)))

    def reported(self) -> list[Path]:
        return [Path(self.out, folder) for note in Path(self.answers).iterdir() if (folder := note.read_text())]
