"""Keeps only the last run of a benchmark that was recorded into one folder several times."""

import re
from collections import defaultdict

from msgspec import structs

from tracepipe.model import Report

_RUN = re.compile(r" \(run (\d{1,9})\)(?=/|$)|@run(\d{1,9})(?=/|$)")


def last_runs(report: Report) -> tuple[Report, list[str]]:
    """Returns the report without the earlier runs, and the names that the last runs had, such as `rope (run 2)`.

    In the returned report, the last runs have their plain names, such as `rope`.
    """
    runs: dict[str, dict[int, str]] = defaultdict(dict)
    for name in {each.name for each in report.benchmarks}:
        match = _RUN.search(name)
        runs[_RUN.sub("", name) if match else name][int(match[1] or match[2]) if match else 1] = name
    plain_names = {names[max(names)]: plain for plain, names in runs.items()}
    reruns = sorted(name for name, plain in plain_names.items() if name != plain)
    if not reruns:
        return report, []
    earlier = {each.name for each in report.benchmarks} - plain_names.keys()
    benchmarks = [
        structs.replace(each, name=plain_names[each.name]) for each in report.benchmarks if each.name in plain_names
    ]
    findings = [
        structs.replace(each, benchmark=plain_names.get(each.benchmark or "", each.benchmark))
        for each in report.finding_list
        if each.benchmark not in earlier
    ]
    return structs.replace(report, benchmarks=benchmarks, finding_list=findings), reruns
