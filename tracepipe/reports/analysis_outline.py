"""The contents of an analysis's terminal and Markdown reports."""

from collections.abc import Iterator, Sequence

from tracepipe.model import Benchmark, Excerpt, Interval, Report, Slot
from tracepipe.names import kernel_label
from tracepipe.prose import capitalized, counted, duration, listed, percent
from tracepipe.reports import wording
from tracepipe.reports.document import Block, Column, Command, Heading, Note, Row, Table, Tone, first

VISIBLE_SHARE = 0.001
"""Overlap or idle time below this share of a benchmark's time is not worth a line."""
_TOP_KERNELS = 6
_TOP_KINDS = 4
_KERNEL_TABLES = 4
_RANK_COLUMNS = 4
_EXCERPTS = 3


def analysis_outline(report: Report, for_ticket: bool, by_operator: bool) -> Iterator[Block]:
    troubled, calm = wording.faults_first(report)
    yield wording.verdict(report)
    if for_ticket:
        if versions := wording.versions(report.benchmarks):
            yield Note(f"Recorded on {versions}. To reproduce:")
        yield Command(wording.command(report))
    yield from _overview(troubled, calm, most=30 if for_ticket else 100)

    findings, rest = first(report.finding_list, 12 if for_ticket else 30, "finding")
    yield from wording.finding_items(findings)
    yield from rest
    excerpts = [(each, each.excerpt) for ranks in troubled for each in ranks if each.excerpt]
    for benchmark, excerpt in excerpts[:_EXCERPTS] if for_ticket else ():
        yield Heading(f"Round {excerpt.round} of {wording.label(benchmark.name, benchmark.rank)}")
        yield excerpt_table(excerpt)

    for ranks in troubled[:_KERNEL_TABLES] or calm * (len(calm) <= _KERNEL_TABLES):
        timed = [each for each in ranks if each.time_ns]
        yield from (
            kernels_by_rank(timed, by_operator) if len(timed) > 1 else _kernels((timed or ranks)[0], by_operator)
        )
    if report.skipped:
        files = [f"{file.path} ({file.reason})" for file in report.skipped]
        yield Note(f"Skipped {counted(len(files), 'file')}: {listed(files)}.")


def excerpt_table(excerpt: Excerpt) -> Table:
    """The expected launches beside the recorded ones."""

    def length(interval: Interval | None) -> str:
        return duration(interval.duration_ns) if interval else ""

    columns = [Column("Kernel", "name"), Column("Launch"), Column("Expected", "text"), Column("Recorded", "status")]
    columns += [Column(f"Round {number}") for number in (excerpt.round, excerpt.sound_round) if number is not None]
    rows = []
    for slot in excerpt.slots:
        cells = [
            wording.launch_label(slot.kernel),
            f"{slot.position + 1:,}",
            *_expected_and_recorded(slot),
            length(slot.recorded),
            length(slot.sound),
        ]
        tone: Tone = "warn" if slot.in_doubt else "bad" if slot.fault else "plain"
        rows.append(Row(cells[: len(columns)], tone, summary=not slot.kernel))
    return Table(columns, rows)


def _expected_and_recorded(slot: Slot) -> tuple[str, str]:
    if slot.fault == "unexpected":
        return "no", "EXTRA"
    if slot.fault:
        return ("maybe", "in doubt") if slot.in_doubt else ("yes", "MISSING")
    return "not in log" if slot.is_unlisted else "yes", "yes"


def _overview(troubled: list[list[Benchmark]], calm: list[list[Benchmark]], most: int) -> Iterator[Block]:
    is_folded = sum(map(len, troubled + calm)) > most and len(calm) > 1
    shown, rest = first([each for ranks in troubled + calm * (not is_folded) for each in ranks], most, "row")
    has_ranks = any(each.rank is not None for each in shown)
    columns = [Column("Benchmark", "name"), *[Column("Rank")] * has_ranks, Column("Status", "status")]
    columns.append(Column(wording.time_title(shown)))
    rows = []
    for index, each in enumerate(shown):
        name = "" if index and shown[index - 1].name == each.name else each.name
        rank = ["" if each.rank is None else str(each.rank)] * has_ranks
        cells = [name, *rank, each.status, duration(each.time_ns), wording.basis(each), wording.witnesses(each)]
        rows.append(Row(cells, wording.STATUS_TONES[each.status], wording.remarks(each)))
        for title, time, rounds in wording.kind_rows(each, _TOP_KINDS):
            rows.append(Row([f"- {title}", *[""] * has_ranks, "", time, rounds, ""], summary=True))
    if rows:
        yield Table([*columns, Column("Rests on", "text"), Column("Checked by", "text")], rows)
    yield from rest
    if is_folded:
        yield Note(f"Not shown: {len(calm):,} benchmarks with no fault. The JSON, HTML and CSV have their times.")


def _kernels(benchmark: Benchmark, by_operator: bool) -> Iterator[Block]:
    """The longest kernels, in rows that add up to the benchmark's time.

    There is no table without a complete round, because its total would be too low.
    """
    table = benchmark.time_table(by_operator)
    times = benchmark.median_round_times(table)
    kernels = sorted((each for each in table if times.get(each.name)), key=lambda each: -times[each.name])
    if not kernels:
        return
    noun, total = "operator" if by_operator and benchmark.operators else "kernel", sum(times.values())
    label = kernel_label if noun == "kernel" else str
    groups = [(label(each.name), [each]) for each in kernels[:_TOP_KERNELS]]
    if rest := kernels[_TOP_KERNELS:]:
        groups.append((label(rest[0].name) if len(rest) == 1 else f"{len(rest):,} other {noun}s", rest))
    rows = []
    for name, group in groups:
        launches = f"{sum(each.count / len(each.round_ns) for each in group):,.1f}".removesuffix(".0")
        time = sum(times[each.name] for each in group)
        rows.append(Row([name, launches, duration(time), percent(time / total)], summary=len(group) > 1))
    name, beyond = benchmark.beyond_kernels
    if abs(beyond) >= VISIBLE_SHARE * total:
        rows.append(Row([name, "", duration(beyond, signed=True), ""], summary=True))
    title = capitalized(noun) + " (in the median round)" * (len(benchmark.complete_rounds) > 1)
    yield Heading(f"{capitalized(noun)}s of {wording.label(benchmark.name, benchmark.rank)}")
    count = Column("Mean launches" if len(benchmark.kinds) > 1 else "Launches")
    yield Table([Column(title, "name"), count, Column("Time"), Column("Share")], rows)


def kernels_by_rank(ranks: Sequence[Benchmark], by_operator: bool) -> Iterator[Heading | Table]:
    """The longest kernels, with a column for each rank. Of many ranks, three are shown."""
    scope = ""
    if len(ranks) > _RANK_COLUMNS:
        ordered = sorted(ranks, key=lambda each: each.time_ns or 0)
        ranks, scope = [ordered[0], ordered[len(ordered) // 2], ordered[-1]], " on the fastest, median and slowest rank"
    times = [each.median_round_times(each.time_table(by_operator)) for each in ranks]
    names = sorted({name for each in times for name in each}, key=lambda n: (-max(t.get(n, 0) for t in times), n))
    label = str if by_operator and any(each.operators for each in ranks) else kernel_label
    rows = [Row([label(name), *(duration(each.get(name)) for each in times)]) for name in names[:_TOP_KERNELS]]
    if rest := names[_TOP_KERNELS:]:
        totals = (duration(sum(each.get(name, 0) for name in rest)) for each in times)
        rows.append(Row([counted(len(rest), "other kernel"), *totals], summary=True))
    beyond = [each.beyond_kernels for each in ranks]
    if any(abs(time) >= VISIBLE_SHARE * (each.time_ns or 1) for each, (_, time) in zip(ranks, beyond, strict=True)):
        rows.append(Row([beyond[0][0], *(duration(time, signed=True) for _, time in beyond)], summary=True))
    yield Heading(f"Kernels of {ranks[0].name}{scope}, in the median round")
    yield Table([Column("Kernel", "name"), *(Column(f"Rank {each.rank}") for each in ranks)], rows)
