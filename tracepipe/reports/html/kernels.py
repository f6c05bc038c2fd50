"""The blocks about where a benchmark's time goes: its kinds of work, its kernels and its operators."""

from collections.abc import Iterator

from tracepipe.model import Benchmark, Kernel
from tracepipe.names import kernel_label
from tracepipe.prose import counted, duration, listed, percent, printable
from tracepipe.reports import wording
from tracepipe.reports.analysis_outline import VISIBLE_SHARE
from tracepipe.reports.html import blocks
from tracepipe.reports.html.blocks import Block, Heading, Names, Note, Table, Texts, printable_all, time_column


def kind_blocks(benchmark: Benchmark) -> Iterator[Block]:
    mean = "The mean of all", duration(benchmark.mean_ns), counted(len(benchmark.complete_rounds), "round")
    titles, times, rounds = zip(mean, *wording.kind_rows(benchmark, len(benchmark.kinds)), strict=True)
    columns: list[blocks.Column] = [
        Names("Kind", printable_all(titles)),
        Texts("Time", times, is_number=True, is_main=True),
        Texts("Rests on", rounds, is_number=True),
    ]
    yield Heading("Kinds of work")
    yield blocks.folded(Table("kinds", columns), "row")


def kernel_blocks(benchmark: Benchmark) -> Iterator[Block]:
    kernels = benchmark.kernels
    names = Names(
        "Kernel",
        [printable(kernel_label(each.name)) for each in kernels],
        full_names=[printable(each.name) for each in kernels],
        notes=[printable(listed(each.operators)) if each.operators else "" for each in kernels],
    )
    yield from _time_blocks(benchmark, kernels, names, "kernel")
    name, beyond = benchmark.beyond_kernels
    if benchmark.time_ns and abs(beyond) >= VISIBLE_SHARE * benchmark.time_ns:
        yield Note(
            f"In the median round, the kernels add up to {duration(benchmark.time_ns - beyond)}. "
            f"With {duration(beyond, signed=True)} {name}, the time is {duration(benchmark.time_ns)}."
        )


def operator_blocks(benchmark: Benchmark) -> Iterator[Block]:
    names = Names("Operator", [printable(each.name) for each in benchmark.operators])
    return _time_blocks(benchmark, benchmark.operators, names, "operator")


def _time_blocks(benchmark: Benchmark, rows: list[Kernel], names: Names, noun: str) -> Iterator[Block]:
    if complete := len(benchmark.complete_rounds):
        yield Heading(f"{names.title}s, over {counted(complete, 'complete round')}")
    else:
        yield Heading(f"{names.title}s as recorded. No round is complete, so these are not the benchmark's times")
    counts, totals = [each.count for each in rows], [each.total_ns for each in rows]
    columns: list[blocks.Column] = [
        names,
        Texts("Count", [f"{count:,}" for count in counts], counts, is_number=True),
        time_column("Total", totals, is_main=True),
        time_column("Median", [each.median_ns for each in rows]),
        time_column("Min", [each.min_ns for each in rows]),
        time_column("Max", [each.max_ns for each in rows]),
        time_column("Spread", [each.spread_ns for each in rows]),
        Texts("Share", [percent(each.share) for each in rows], totals, is_number=True, full_bar=sum(totals)),
    ]
    yield blocks.folded(Table(f"{noun}s", columns, is_sortable=True), noun)
