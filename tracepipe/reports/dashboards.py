"""The times of a report, for the dashboards that teams already have."""

from collections.abc import Iterator

import orjson

from tracepipe.model import Benchmark, Report
from tracepipe.names import clipped, short_hash
from tracepipe.prose import printable
from tracepipe.reports import wording
from tracepipe.reports.view import View
from tracepipe.reruns import last_runs

_LONGEST_NAME = 240
"""Bencher takes 1,024 bytes, and a character may need four."""


def render_github(report: Report, view: View) -> str:
    """For github-action-benchmark's tool `customSmallerIsBetter`."""
    entries = [
        {
            "name": name,
            "unit": "us",
            "value": time_ns / 1000,
            "range": f"± {(max(each.round_times()) - min(each.round_times())) / 2000:g}",
            "extra": wording.basis(each),
        }
        for name, time_ns, each in _trusted(report)
    ]
    return _json(entries)


def render_bencher(report: Report, view: View) -> str:
    """For Bencher's adapter `json`, whose latency is in nanoseconds."""
    entries = {}
    for name, time_ns, each in _trusted(report):
        times = each.round_times()
        entries[name] = {"latency": {"value": time_ns, "lower_value": min(times), "upper_value": max(times)}}
    return _json(entries)


def _trusted(report: Report) -> Iterator[tuple[str, int, Benchmark]]:
    """A dashboard cannot mark a time as doubtful or unchecked, so such a time is left out."""
    for each in last_runs(report)[0].benchmarks:
        if each.time_ns is not None and each.doubt is None and each.status not in ("doubtful", "unchecked"):
            yield _name(each), each.time_ns, each


def _name(benchmark: Benchmark) -> str:
    name = printable(wording.label(benchmark.name, benchmark.rank))
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{clipped(name, _LONGEST_NAME)} {short_hash(name, 8)}"


def _json(entries: object) -> str:
    return orjson.dumps(entries, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
