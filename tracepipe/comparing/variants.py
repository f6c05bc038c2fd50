"""Sets one run's benchmarks side by side, by the values of one parameter."""

import re

from tracepipe.comparing.model import Cell, VariantRow, Variants
from tracepipe.comparing.pairs import compare_benchmarks
from tracepipe.errors import TracepipeError
from tracepipe.model import Benchmark, Report
from tracepipe.names import natural_order
from tracepipe.prose import listed
from tracepipe.reruns import last_runs

TEST = "test"
_NAME = re.compile(r"(?P<place>[^\[]*?)(?P<test>[^\[/:]*)(?:\[(?P<id>.*)\](?P<suffix>[^\]]*))?", re.DOTALL)
_ASSIGNMENT = re.compile(r"(?:^|[-,] ?)([A-Za-z_]\w*)=(.*?)(?=[-,] ?[A-Za-z_]\w*=|$)", re.DOTALL)


def tabulate_variants(report: Report, by: str, baseline: str | None, threshold: float) -> Variants:
    groups: dict[tuple[str, int | None], dict[str, Benchmark]] = {}
    known = {TEST}
    report, _ = last_runs(report)
    for benchmark in report.benchmarks:
        name, parameters = _parameters(benchmark)
        known.update(parameters)
        if (value := parameters.get(by, name["test"] if by == TEST else None)) is not None:
            row = groups.setdefault((_row_name(name, parameters, by), benchmark.rank), {})
            # If two benchmarks have the same known parameters, the second gets a row of its own.
            if row.setdefault(value, benchmark) is not benchmark:
                groups[benchmark.name, benchmark.rank] = {value: benchmark}
    values = sorted({value for row in groups.values() for value in row}, key=natural_order)
    if not values:
        raise TracepipeError(f"no benchmark has the parameter {by!r}; --by can be {listed(sorted(known), 12)}")
    if (baseline := values[0] if baseline is None else baseline) not in values:
        raise TracepipeError(f"{by} is never {baseline!r}; --baseline can be {listed(values, 12)}")
    rows = [
        VariantRow(*key, {value: _cell(each, row.get(baseline), threshold) for value, each in row.items()})
        for key, row in groups.items()
    ]
    return Variants(1, by, baseline, values, rows, report.finding_list)


def _parameters(benchmark: Benchmark) -> tuple[dict[str, str], dict[str, str]]:
    """Returns the parts of the name, and the parameters from `name[key=value]`, a manifest or pytest-benchmark."""
    match = _NAME.fullmatch(benchmark.name)
    name = match.groupdict("") if match else {"place": "", "test": benchmark.name, "id": "", "suffix": ""}
    spelled = {key: value.strip("'\"") for key, value in _ASSIGNMENT.findall(name["id"])}
    return name, spelled | {key: value for key, value in benchmark.params.items() if key not in spelled}


def _row_name(name: dict[str, str], parameters: dict[str, str], by: str) -> str:
    others = "-".join(f"{key}={value}" for key, value in parameters.items() if key != by) if parameters else name["id"]
    test = "*" if by not in parameters else name["test"]
    return name["place"] + test + f"[{others}]" * bool(others) + name["suffix"]


def _cell(benchmark: Benchmark, baseline: Benchmark | None, threshold: float) -> Cell:
    if baseline is None or baseline is benchmark:
        return Cell(benchmark.name, benchmark.time_ns, in_doubt=benchmark.doubt is not None)
    judgement = compare_benchmarks([baseline], [benchmark], threshold)
    return Cell(benchmark.name, benchmark.time_ns, judgement.ratio, judgement.verdict, benchmark.doubt is not None)
