"""Writes the zip file of a bundle."""

import logging
import os
import stat
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from tracepipe.bundling.checking import Check
from tracepipe.bundling.evidence import EvidenceFile, start_gathering
from tracepipe.bundling.masking import public_report
from tracepipe.bundling.selection import choose_evidence
from tracepipe.errors import TracepipeError
from tracepipe.files.writing import is_among, local_path, replacing
from tracepipe.pipeline.analysis import Analysis
from tracepipe.pipeline.schedule import worthwhile_workers
from tracepipe.pipeline.workers import workers_for
from tracepipe.prose import listed, printable
from tracepipe.reports.formats import FILE_FORMATS, render

GOAL_BYTES = 10_000_000
"""The largest attachment that every common issue tracker accepts."""

_MARK = b"tracepipe bundle"
_logger = logging.getLogger("tracepipe")


class Bundle:
    """The file that `--bundle` names. It may replace an earlier bundle, but never an input or any other file."""

    def __init__(self, path: str, inputs: Sequence[str], jobs: int | None) -> None:
        self._jobs = jobs
        self._path = local_path(path, "--bundle")
        if self._path.suffix.lower() != ".zip":
            raise TracepipeError("--bundle takes a file name that ends in .zip")
        if is_among(self._path, inputs) or (os.path.exists(path) and not _is_bundle(self._path)):
            raise TracepipeError(
                f"{path} is an input or is not a bundle, and would be lost; give --bundle another name"
            )

    def write(self, analysis: Analysis) -> None:
        report = public_report(analysis, self._path.name)
        evidence = choose_evidence(analysis, report)
        series = list({id(each.series): each.series for each in evidence}.values())
        with (
            workers_for(min(worthwhile_workers(series), len(series)), self._jobs) as workers,
            replacing(self._path) as file,
            ZipFile(file, "w") as archive,
            tempfile.TemporaryDirectory(prefix="tracepipe-") as folder,
        ):
            archive.comment = _MARK
            check = Check(evidence, report, Path(folder))
            files = start_gathering(evidence, analysis.options, workers)
            for name, format_ in FILE_FORMATS.items():
                _add(archive, format_.file_name, [render(report, name).encode()])
            _add_evidence(archive, files, check)
            failures = check.failures()
        if failures:
            _logger.warning("The bundle's traces do not give all findings of %s again.", printable(listed(failures)))
        if (size := self._path.stat().st_size) > GOAL_BYTES:
            advice = "bundle fewer benchmarks or rounds, or --ignore a kernel that is extra in every round"
            _logger.warning(
                "The bundle takes %.1f MB, over the 10 MB that every tracker accepts: %s.", size / 1e6, advice
            )


def _add_evidence(archive: ZipFile, files: Iterable[EvidenceFile], check: Check) -> None:
    for file in files:
        check.keep_if_sampled(file)
        _add(archive, f"{file.folder}/{file.name}", file.pieces)
        file.pieces.clear()  # frees a large trace before the next one is encoded


def _add(archive: ZipFile, name: str, pieces: list[bytes]) -> None:
    entry = ZipInfo(name, time.localtime()[:6])
    entry.compress_type, entry.external_attr = ZIP_DEFLATED, (stat.S_IFREG | 0o644) << 16
    entry.file_size = sum(map(len, pieces))  # by this, zipfile knows whether the entry needs Zip64
    with archive.open(entry, "w") as file:
        file.writelines(pieces)


def _is_bundle(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.comment == _MARK
    except (OSError, BadZipFile):
        return False
