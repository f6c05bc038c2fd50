"""The zip itself."""

import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from tracepipe.bundling.masking import public_report
from tracepipe.bundling.selection import gather_evidence
from tracepipe.errors import TracepipeError
from tracepipe.files.writing import is_among, local_path, replacing
from tracepipe.pipeline.analysis import Analysis
from tracepipe.prose import listed, printable
from tracepipe.reports.formats import FILE_FORMATS, render

GOAL_BYTES = 10_000_000
"""What every common tracker takes as an attachment."""

_MARK = b"tracepipe bundle"
_logger = logging.getLogger("tracepipe")


class Bundle:
    """Replaces an earlier bundle, but never an input, nor any other file."""

    def __init__(self, path: str, inputs: Sequence[str]) -> None:
        self._path = local_path(path, "--bundle")
        if self._path.suffix.lower() != ".zip":
            raise TracepipeError("--bundle takes a file name that ends in .zip")
        if is_among(self._path, inputs) or (os.path.exists(path) and not _is_bundle(self._path)):
            raise TracepipeError(f"{path} is an input, or no bundle, and would be lost; give --bundle another name")

    def write(self, analysis: Analysis) -> None:
        report = public_report(analysis, self._path.name)
        with (
            replacing(self._path) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=6) as archive,
            tempfile.TemporaryDirectory(prefix="tracepipe-") as folder,
        ):
            archive.comment = _MARK
            unproven = gather_evidence(analysis, report, Path(folder))
            for name, each in FILE_FORMATS.items():
                Path(folder, each.file_name).write_bytes(render(report, name).encode())
            for path in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
                archive.write(path, path.relative_to(folder))
        if unproven:
            _logger.warning("The bundle's traces do not give all findings of %s again.", printable(listed(unproven)))
        if (size := self._path.stat().st_size) > GOAL_BYTES:
            advice = "bundle fewer benchmarks or rounds, or --ignore a kernel that is extra in every round"
            _logger.warning(
                "The bundle takes %.1f MB, over the 10 MB that every tracker accepts: %s.", size / 1e6, advice
            )


def _is_bundle(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.comment == _MARK
    except (OSError, BadZipFile):
        return False
