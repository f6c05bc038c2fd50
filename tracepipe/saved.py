"""Opens a saved `report.json`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import orjson

from tracepipe.errors import TracepipeError, UnreadableError
from tracepipe.files.discovery import base_name, single_file
from tracepipe.files.source import COMPRESSION_SUFFIX, Source, head_of, read_text
from tracepipe.metrics import set_times
from tracepipe.model import Benchmark, KindOfWork, Report
from tracepipe.names import natural_order

_REPORT_KEY = re.compile(rb'"(schema_version|benchmarks)"\s*:')
_REPORT_START = re.compile(
    rb'[^{]{0,16}\{\s*"(?:schema_version"\s*:\s*\d+\s*,\s*"(?:recorded_at|inputs|benchmarks)"'
    rb'|benchmarks"\s*:\s*\[\s*\{\s*"(?:cut|environment)")'  # with its keys sorted
)
_JSON_NAME = re.compile(rf"\.json(?:{COMPRESSION_SUFFIX})?$", re.I)


def load_report(path: str | os.PathLike[str]) -> Report:
    """Opens a report that `--out` or `--format json` saved."""
    return read_report(single_file(os.fspath(path)))


def read_report(source: Source) -> Report:
    try:
        return _decode(read_text(source))
    except (UnreadableError, UnicodeDecodeError, RecursionError, msgspec.DecodeError) as error:
        later = "; a newer tracepipe wrote it, so upgrade" if "$.schema_version" in str(error) else ""
        raise TracepipeError(f"{source.path} is not a report from tracepipe analyze: {error}{later}") from None


class _Versioned(msgspec.Struct):
    schema_version: int


def _decode(text: str) -> Report:
    try:
        return msgspec.json.decode(text, type=Report)
    except msgspec.ValidationError:
        if msgspec.json.decode(text, type=_Versioned).schema_version != 1:
            raise
    return _from_version_1(orjson.loads(text))


def _from_version_1(fields: dict[str, Any]) -> Report:
    """Converts a report of version 1, keeping its verdicts and times. It timed by sums, and stored no kinds of work."""
    report = msgspec.convert(fields | {"schema_version": 2}, Report, str_keys=True)
    report.options = msgspec.structs.replace(report.options, metric="sum")
    for benchmark in report.benchmarks:
        benchmark.metric, benchmark.kinds = "sum", _kinds_by_kernels(benchmark)
        set_times(benchmark)
    return report


def _kinds_by_kernels(benchmark: Benchmark) -> list[KindOfWork]:
    kernels, kinds = defaultdict(list), defaultdict(list)
    for kernel in benchmark.kernels if benchmark.status == "varied" else ():
        for number in kernel.round_ns:
            kernels[number].append(kernel.name)
    for each in benchmark.complete_rounds:
        kinds[(each.events, *kernels[each.number]) if kernels else ()].append(each)
    groups = sorted(kinds.values(), key=len, reverse=True)
    return [KindOfWork([each.number for each in rounds], 0, rounds[0].events) for rounds in groups]


def is_saved_report(path: str) -> bool:
    """Whether the path is a saved report, and not a folder, an archive or a trace."""
    if os.path.isdir(path) or not (_JSON_NAME.search(base_name(path)) or os.path.isfile(path)):
        return False
    head = _head(single_file(path))
    return b"{" in head[:16] and bool(_REPORT_KEY.search(head)) and b'"traceEvents"' not in head


def saved_reports(sources: Iterable[Source]) -> list[Source]:
    """Returns the reports among the files of a folder or archive, in the order of their names."""
    candidates = (each for each in sources if _JSON_NAME.search(each.path))
    found = [
        each
        for each in candidates
        if starts_like_a_report(_head(each)) or (not each.size and each.path.endswith("report.json"))
    ]
    return sorted(found, key=lambda each: natural_order(each.path))


def starts_like_a_report(head: bytes) -> bool:
    """Whether a file starts like a report. The JSON of `compare` and `history` has other keys after its version."""
    return bool(_REPORT_START.match(head))


def _head(source: Source) -> bytes:
    try:
        return head_of(source, 1 << 12)
    except UnreadableError:
        return b""
