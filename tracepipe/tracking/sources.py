"""Finds the runs of a history under the paths that a user gave, and provides each as a saved report."""

import os
import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import msgspec

from tracepipe.errors import NoTraceError
from tracepipe.files.archives import ARCHIVE_NAME, Scratch
from tracepipe.files.discovery import discover, distinct_names, single_file
from tracepipe.files.source import Source
from tracepipe.model import Report
from tracepipe.names import natural_order
from tracepipe.redaction import without_folders
from tracepipe.saved import is_saved_report, saved_reports
from tracepipe.tracking.points import SavedRun


class RunFinder:
    """Finds runs. It analyses those that are traces, and writes their reports to the scratch folder to save memory."""

    def __init__(self, analyze: Callable[[str], Report], scratch: Scratch) -> None:
        self._analyze, self._scratch = analyze, scratch

    def runs(self, given: Sequence[str | Report]) -> Iterator[SavedRun]:
        names = distinct_names([each for each in given if isinstance(each, str)])
        for position, each in enumerate(given):
            if isinstance(each, Report):
                yield self._kept(f"run {position}", each)
            elif is_saved_report(each):
                yield SavedRun(_run_name(names[each]), single_file(each))
            elif len(given) == 1:
                yield from self._each_child(each, names[each])
            else:
                yield from self._whole(each, names[each])

    def _whole(self, path: str, name: str) -> list[SavedRun]:
        """Returns the saved reports in a folder or archive, or else analyses its traces as one run."""
        reports = saved_reports(discover([path], self._scratch).sources)
        runs = [SavedRun(_run_name(f"{name}/{each.path}" if reports[1:] else name), each) for each in reports]
        return runs or [self._kept(name, self._analyze(path))]

    def _each_child(self, path: str, name: str) -> list[SavedRun]:
        """Returns the runs under the only path given. Each is a saved report, a subfolder or an archive."""
        children: dict[str, list[Source]] = defaultdict(list)
        for source in discover([path], self._scratch).sources:
            children[source.path.partition("/")[0]].append(source)
        runs = []
        for child in sorted(children, key=natural_order):
            first = children[child][0]
            if reports := saved_reports(children[child]):
                runs += [SavedRun(_run_name(each.path), each) for each in reports]
            elif not ARCHIVE_NAME.search(name) and (first.path != child or ARCHIVE_NAME.search(child)):
                runs += self._if_a_run(posixpath.join(path, child), child)
        return runs or self._whole(path, name)

    def _if_a_run(self, path: str, name: str) -> list[SavedRun]:
        try:
            is_folder = not ARCHIVE_NAME.search(name)
            return [msgspec.structs.replace(each, is_a_guess=is_folder) for each in self._whole(path, name)]
        except NoTraceError:
            return []

    def _kept(self, name: str, report: Report) -> SavedRun:
        descriptor, location = tempfile.mkstemp(".json", dir=self._scratch())
        with os.fdopen(descriptor, "wb") as file:
            size = file.write(msgspec.json.encode(report))
        return SavedRun(_run_name(name), Source(name, location, size))


def _run_name(path: str) -> str:
    return without_folders(path.removesuffix("/report.json"))
