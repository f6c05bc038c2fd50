"""Writes every report into the folder that `--out` names."""

import os
from collections.abc import Sequence
from pathlib import Path

from tracepipe.errors import TracepipeError
from tracepipe.files.writing import is_among, local_path, replacing
from tracepipe.model import Report
from tracepipe.reports.formats import FILE_FORMATS, render


class ReportFolder:
    """Replaces earlier reports, but never an input, nor another tool's file of the same name."""

    def __init__(self, folder: str, inputs: Sequence[str]) -> None:
        paths = {
            name: local_path(folder and os.path.join(folder, each.file_name), "--out")
            for name, each in FILE_FORMATS.items()
        }
        self._paths = {name: path for name, path in paths.items() if not is_among(path, inputs)}
        for name, path in paths.items():
            if os.path.exists(path) and FILE_FORMATS[name].mark.encode() not in _head(path):
                raise TracepipeError(
                    f"{path} was not written by tracepipe and would be lost; give --out another folder"
                )

    def write(self, report: Report) -> None:
        for name, path in self._paths.items():
            with replacing(path) as file:
                file.write(render(report, name).encode())


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(256)
    except OSError:
        return b""
