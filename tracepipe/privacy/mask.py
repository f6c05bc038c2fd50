"""Replaces host names and private folders in a report. Masking a report again changes nothing."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Self

from msgspec import structs

from tracepipe.model import Report, SkippedFile
from tracepipe.privacy.hosts import host_in, stand_in
from tracepipe.redaction import without_folders

_PATH_IN_A_MESSAGE = re.compile(r"[^\s(]*(?:/|\.(?:json|log|ndjson|txt|dot|sqlite))\S*")
_PLAIN_NAME = re.compile(r"round_\d+\.json")
_RECORDED_FOLDER = re.compile(r"[^/\s]+(-[0-9a-f]{8})(?=(?:@run\d+)?/)")


class Mask:
    """Masks the private names that it finds in the input files' `paths` and in the benchmarks' `names`."""

    def __init__(
        self, paths: Iterable[str], names: Iterable[str] = (), stems_with_their_pid: Container[str] = ()
    ) -> None:
        unusual = [path for path in paths if not _is_plain(path)]
        hosts = set(filter(None, (host_in(path, stems_with_their_pid) for path in unusual)))
        # A host name of letters only may also be an ordinary word. So it is masked only at the start of a name, and not
        # at all if a folder has the same name.
        folders = {folder for path in unusual for folder in path.split("/")[:-1]}
        patterns = [
            (r"(?<![^/\s(])" if host.isalpha() else r"(?<![^\W_])") + re.escape(host)
            for host in sorted(hosts, key=len, reverse=True)
            if not (host.isalpha() and host in folders)
        ]
        self._host = re.compile(rf"(?:{'|'.join(patterns)})(?![^\W_])") if patterns else None
        self._folders: dict[str, str] = {}
        self._has_paths_in_names = any(without_folders(name) != name for name in names)

    @classmethod
    def for_report(
        cls, report: Report, more_paths: Iterable[str] = (), stems_with_their_pid: Container[str] = ()
    ) -> Self:
        paths = [*(each.path for each in report.traces), *(each.path for each in report.skipped), *report.inputs]
        return cls([*paths, *more_paths], (each.name for each in report.benchmarks), stems_with_their_pid)

    def name(self, text: str) -> str:
        text = without_folders(text)
        return self._host.sub(lambda host: stand_in(host[0]), text) if self._host else text

    def path(self, path: str) -> str:
        """Masks a file's path.

        The recorder names a folder after its benchmark. If benchmark names hold private paths, such a folder's name is
        therefore reduced to its hash.
        """
        return self.name(_RECORDED_FOLDER.sub(r"recorded\1", path) if self._has_paths_in_names else path)

    def message(self, text: str) -> str:
        return _PATH_IN_A_MESSAGE.sub(lambda path: self.path(path[0]), text)

    def report(self, report: Report) -> Report:
        names = self._distinct_names(report)
        logs, expect = tuple(map(self.path, report.options.logs)), report.options.expect
        return structs.replace(
            report,
            inputs=list(map(self.path, report.inputs)),
            options=structs.replace(report.options, logs=logs, expect=expect and self.path(expect)),
            benchmarks=[
                structs.replace(each, name=names[each.name], params=_public(each.params)) for each in report.benchmarks
            ],
            finding_list=[
                structs.replace(each, benchmark=names.get(each.benchmark or ""), message=self.message(each.message))
                for each in report.finding_list
            ],
            traces=[structs.replace(each, path=self._trace_path(each.path)) for each in report.traces],
            skipped=[SkippedFile(self.path(each.path), self.message(each.reason)) for each in report.skipped],
        )

    def _trace_path(self, path: str) -> str:
        """Does the same as `path`, but faster: the folder that a benchmark's rounds share is masked only once."""
        if not _is_plain(path):
            return self.path(path)
        cut = path.rfind("/") + 1
        if (folder := path[:cut]) not in self._folders:
            self._folders[folder] = self.path(folder)
        return self._folders[folder] + path[cut:]

    def _distinct_names(self, report: Report) -> dict[str, str]:
        """Returns the masked name of each benchmark. Names that would become equal are numbered."""
        names, uses = {}, Counter[str]()
        for name in dict.fromkeys(each.name for each in report.benchmarks):
            uses[masked := self.name(name)] += 1
            names[name] = masked if uses[masked] == 1 else f"{masked} ({uses[masked]})"
        return names


def masked(report: Report) -> Report:
    """Masks a saved report, so that one from an earlier version gets the same names as a new one.

    The list of its trace files is dropped, because comparisons do not read it and it is slow to mask.
    """
    return Mask.for_report(report).report(structs.replace(report, traces=[]))


def _public(params: Mapping[str, str]) -> dict[str, str]:
    return {key: without_folders(value) for key, value in params.items()}


def _is_plain(path: str) -> bool:
    """Whether the file is named like `round_3.json`. Most are, and such a name holds nothing private."""
    return _PLAIN_NAME.fullmatch(path, path.rfind("/") + 1) is not None
