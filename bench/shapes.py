"""Inputs of unusual shapes, on which a careless algorithm takes quadratic time or too much memory."""

import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.traces import kernel_names, printed, write_trace
from tracepipe import Report


class Answer(NamedTuple):
    """How many benchmarks a report has, how many were checked against a log, and how many losses were proven."""

    benchmarks: int
    with_a_log: int
    lost: int


def answer_of(report: Report) -> Answer:
    with_a_log = sum("log" in benchmark.witnesses for benchmark in report.benchmarks)
    rounds = (each for benchmark in report.benchmarks for each in benchmark.rounds)
    lost = sum(not difference.in_doubt for each in rounds for difference in each.differences)
    return Answer(len(report.benchmarks), with_a_log, lost)


def linked_folders(folder: Path, scale: int) -> Answer:
    """Each benchmark is a link to a folder outside the input."""
    count = 3000 * scale
    folder.mkdir()
    for number in range(count):
        target = folder.with_name(f"{folder.name}_targets") / str(number)
        _write_rounds(target, kernel_names(3), rounds=1, loses_a_kernel=number == 7)
        (folder / f"test_{number}").symlink_to(target)
    return Answer(count, 0, 1)


def alike_sections(folder: Path, scale: int) -> Answer:
    """One benchmark, and a log of many tests that ran its kernels and are not named like it."""
    _write_rounds(folder / "matmul", kernel_names(6), rounds=3, loses_a_kernel=True)
    _write_test_log(folder, [kernel_names(6) * 3] * 2000 * scale)
    return Answer(1, 1, 1)


def alike_benchmarks(folder: Path, scale: int) -> Answer:
    """As many benchmarks as tests in the log. All run the same kernels, and none is named like a test."""
    return _unnamed_suite(folder, [kernel_names(6)] * 2000 * scale, warm_up=lambda number: 0)


def alike_but_for_warm_up(folder: Path, scale: int) -> Answer:
    """The same, but the tests warm up for different numbers of calls, so their sections are not equal."""
    return _unnamed_suite(folder, [kernel_names(3)] * 2000 * scale, warm_up=lambda number: number % 200)


def alike_but_for_a_kernel(folder: Path, scale: int) -> Answer:
    """The same, but each benchmark has one kernel of its own beside those that all run."""
    units = [kernel_names(5) + kernel_names(1, fusion=10 + number) for number in range(2000 * scale)]
    return _unnamed_suite(folder, units, warm_up=lambda number: 0)


def serving(folder: Path, scale: int) -> Answer:
    """A server's steps, recorded without launch calls. Each runs other kernels, and nothing was lost."""
    _write_steps(folder / "server.json", _serving_steps(3000 * scale))
    return Answer(1, 0, 0)


def serving_with_a_log(folder: Path, scale: int) -> Answer:
    steps = _serving_steps(3000 * scale)
    _write_steps(folder / "server.json", steps)
    (folder / "server.log").write_text("".join(f"launching kernels, {name}\n" for step in steps for name in step))
    return Answer(1, 1, 0)


def warm_up(folder: Path, scale: int) -> Answer:
    """A million lines of warm-up, which repeat the kernels of the rounds."""
    unit = kernel_names(5)
    _write_rounds(folder, unit, rounds=3, loses_a_kernel=True)
    (folder / "run.log").write_text(printed(unit) * (200_000 * scale + 3))
    return Answer(1, 1, 1)


def autotuning(folder: Path, scale: int) -> Answer:
    """A million lines of warm-up in no order, from the kernels of the rounds and a thousand others."""
    unit = kernel_names(5)
    _write_rounds(folder, unit, rounds=3, loses_a_kernel=True)
    lines = [printed([name]) for name in unit * 100 + kernel_names(1000, fusion=9)]
    (folder / "run.log").write_text("".join(random.Random(0).choices(lines, k=1_000_000 * scale)) + printed(unit) * 3)
    return Answer(1, 1, 1)


def warm_up_with_times(folder: Path, scale: int) -> Answer:
    """A launch log with a million lines of warm-up, no two of which are equal."""
    unit = kernel_names(5)
    _write_rounds(folder, unit, rounds=3, loses_a_kernel=True)
    names = enumerate(unit * (200_000 * scale + 3))
    lines = (f'{{"name": "{name}", "grid": [{ts % 5 + 1}, 1, 1], "ts": {ts}}}\n' for ts, name in names)
    (folder / "launches.jsonl").write_text("".join(lines))
    return Answer(1, 1, 1)


def bare_quotes(folder: Path, scale: int) -> Answer:
    """Kineto does not escape the quotes in a host event's name, so these traces are not valid JSON."""
    write_trace(path := folder / "round_0.json", kernel_names(10), 100 * scale, 100, {5}, graph=False, steps=False)
    text = path.read_text().replace("aten::mul", 'say "hi"').replace("_call_impl", 'getattr("weight")')
    path.write_text(text)
    return Answer(1, 0, 1)


def labelled_ranks(folder: Path, scale: int) -> Answer:
    """One log for all ranks, in which the launcher put the rank before each line."""
    ranks, lines = _write_ranks(folder, 512 * scale)
    (folder / "run.log").write_text("".join(f"[rank{rank}]:{line}" for line in lines for rank in ranks))
    return Answer(len(ranks), len(ranks), 1)


def unlabelled_ranks(folder: Path, scale: int) -> Answer:
    """One log for all ranks, whose lines are mixed at random with nothing to tell them apart."""
    ranks, lines = _write_ranks(folder, 512 * scale)
    turns, remaining = [rank for rank in ranks for _ in lines], [iter(lines) for _ in ranks]
    random.Random(0).shuffle(turns)
    (folder / "run.log").write_text("".join(next(remaining[rank]) for rank in turns))
    return Answer(len(ranks), len(ranks), 1)


def faulty_benchmarks(folder: Path, scale: int) -> Answer:
    count = 5000 * scale
    for number in range(count):
        _write_rounds(folder / f"test_{number}", kernel_names(6, fusion=number), rounds=3, loses_a_kernel=True)
    return Answer(count, 0, count)


def _write_rounds(folder: Path, unit: Sequence[str], rounds: int, loses_a_kernel: bool) -> None:
    for number in range(rounds):
        lost = {1} if loses_a_kernel and number == rounds - 1 else set()
        write_trace(folder / f"round_{number}.json", unit, 1, 0, lost, graph=False, steps=False)


def _write_test_log(folder: Path, tests: Sequence[Sequence[str]]) -> None:
    sections = (f"test_other.py::test_case[{number}] {printed(names)}PASSED\n" for number, names in enumerate(tests))
    (folder / "pytest.log").write_text("".join(sections))


def _unnamed_suite(folder: Path, units: list[list[str]], warm_up: Callable[[int], int]) -> Answer:
    for number, unit in enumerate(units):
        _write_rounds(folder / f"bench_{number}", unit, rounds=2, loses_a_kernel=number == 7)
    _write_test_log(folder, [unit * (warm_up(number) + 2) for number, unit in enumerate(units)])
    return Answer(len(units), len(units), 1)


def _serving_steps(count: int) -> list[list[str]]:
    """Each step runs eight layers, with the kernels that suit its batch, and then samples in one of several ways."""
    rng, steps = random.Random(0), []
    for _ in range(count):
        layer = ["norm", f"gemm_{rng.randrange(12)}", f"attention_{rng.randrange(6)}", f"gemm_{rng.randrange(12)}"]
        steps.append(["embed", *layer * 8, *(f"sample_{each}" for each in range(8) if rng.random() < 0.5)])
    return steps


def _write_steps(path: Path, steps: Sequence[Sequence[str]]) -> None:
    events, ts = [], 1000
    for number, step in enumerate(steps):
        mark = {"ph": "X", "cat": "gpu_user_annotation", "name": f"ProfilerStep#{number}", "pid": 0, "tid": 7}
        events.append(mark | {"ts": ts, "dur": 20 * len(step)})
        for name in step:
            args = {"correlation": ts, "grid": [1, 1, 1]}
            events.append(mark | {"cat": "kernel", "name": name, "ts": ts + 1, "dur": 18, "args": args})
            ts += 20
        ts += 100
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"traceEvents": events}))


def _write_ranks(folder: Path, count: int) -> tuple[range, list[str]]:
    """Gives the ranks, and the lines that each of them logs for its warm-up and its rounds."""
    unit = kernel_names(20)
    for rank in range(count):
        _write_rounds(folder / f"rank{rank}", unit, rounds=3, loses_a_kernel=rank == 7)
    return range(count), (printed(unit) * 20).splitlines(keepends=True)


SHAPES: dict[str, Callable[[Path, int], Answer]] = {
    each.__name__: each
    for each in (
        linked_folders,
        alike_sections,
        alike_benchmarks,
        alike_but_for_warm_up,
        alike_but_for_a_kernel,
        serving,
        serving_with_a_log,
        warm_up,
        autotuning,
        warm_up_with_times,
        bare_quotes,
        labelled_ranks,
        unlabelled_ranks,
        faulty_benchmarks,
    )
}
