"""The contents of a comparison's terminal and Markdown reports."""

from collections import Counter
from collections.abc import Iterator

from tracepipe.comparing.model import Cell, Comparison, KernelChange, Pair, Variants, Verdict
from tracepipe.model import BEYOND_KERNELS, Finding
from tracepipe.names import kernel_label
from tracepipe.prose import counted, duration, listed
from tracepipe.reports import wording
from tracepipe.reports.document import Block, Column, Heading, Headline, Note, Row, Table, Tone, first

_TONES: dict[Verdict, Tone] = {"slower": "bad", "inconclusive": "warn", "faster": "good", "same": "plain"}
_TOP_KERNELS = 8
_VALUE_COLUMNS = 3


def comparison_outline(comparison: Comparison, for_ticket: bool) -> Iterator[Block]:
    pairs = sorted(comparison.comparisons, key=lambda pair: list(_TONES).index(pair.verdict))
    yield _headline(comparison)
    yield from map(Note, comparison.notes)
    shown, rest = first(pairs, 30 if for_ticket else 100, "row")
    if shown:
        columns = [
            Column("Benchmark", "name"),
            Column("Verdict", "status"),
            *map(Column, ["Base", "New", "Ratio"]),
        ]
        yield Table(columns, [row for pair in shown for row in _pair_rows(pair)])
    yield from rest
    for side, lone in (("BASE", comparison.only_base), ("NEW", comparison.only_new)):
        if lone:
            yield Note(f"Only in {side}: {listed([wording.label(each.name, each.rank) for each in lone], 8)}.")
    yield from _findings(comparison.new_findings, "NEW")
    worth_explaining = [
        pair for pair in pairs if pair.patterns or (pair.kernels and (pair.verdict != "same" or len(pairs) == 1))
    ]
    explained, rest = first(worth_explaining, 8, "explanation")
    for pair in explained:
        yield from _explanation(pair)
    yield from rest
    yield from _findings(comparison.base_findings, "BASE")


def variants_outline(variants: Variants, for_ticket: bool) -> Iterator[Block]:
    facts = f"{counted(len(variants.rows), 'row')} by {variants.by}, with ratios to {variants.baseline}."
    yield Headline("VARIANTS", "plain", facts)
    rows, rest = first(variants.rows, 60 if for_ticket else 1000, "row")
    others = [value for value in variants.values if value != variants.baseline]
    step = 8 if for_ticket else _VALUE_COLUMNS - 1
    for start in range(0, max(1, len(others)), step):
        values = [variants.baseline, *others[start : start + step]]
        cells = [[wording.label(row.name, row.rank), *(_cell(row.cells.get(each)) for each in values)] for row in rows]
        yield Table([Column("Benchmark", "name"), *map(Column, values)], list(map(Row, cells)))
    yield from rest
    if any(cell.verdict == "inconclusive" and cell.ratio for row in rows for cell in row.cells.values()):
        yield Note("A ratio with a question mark is uncertain: the rounds are too few or noisy, or a time is doubtful.")
    yield from _findings(variants.findings, "")


def _headline(comparison: Comparison) -> Headline:
    verdicts = Counter(pair.verdict for pair in comparison.comparisons)
    facts = [listed([f"{verdicts[each]:,} {each}" for each in _TONES if verdicts[each]], 4)]
    if comparison.compared_nothing:
        facts = ["nothing was compared, as no benchmark has a time on both sides"]
    if comparison.base_runs + comparison.new_runs > 2:
        facts.append(f"{counted(comparison.base_runs, 'run')} of BASE and {comparison.new_runs:,} of NEW")
    if errors := sum(finding.severity == "error" for finding in comparison.new_findings):
        facts.append(f"{counted(errors, 'error')} in NEW")
    if comparison.metric != "busy":
        facts.append(f"times are the {comparison.metric}")
    return wording.headline(comparison.severity, "; ".join(facts) + ".")


def _ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.3f}x"


def _pair_rows(pair: Pair) -> Iterator[Row]:
    cells = [
        wording.label(pair.name, pair.rank),
        pair.verdict,
        *(_time(each.time_ns, each.in_doubt) for each in (pair.base, pair.new)),
    ]
    note = pair.reason if pair.verdict != "same" else ""
    yield Row([*cells, _ratio(pair.ratio)], _TONES[pair.verdict], note)
    for kind in pair.kinds:
        times = (duration(each.time_ns) for each in (kind.base, kind.new))
        yield Row([f"- {kind.title}", kind.verdict, *times, _ratio(kind.ratio)], summary=True)


def _explanation(pair: Pair) -> Iterator[Block]:
    change = f": {duration(sum(each.delta_ns for each in pair.kernels), signed=True)}" if pair.kernels else ""
    kind = "".join(f" ({each.title})" for each in pair.kinds if each.decides)
    yield Heading(f"What changed in {wording.label(pair.name, pair.rank)}{kind}{change}")
    yield from (Note(pattern.message) for pattern in pair.patterns)
    yield from kernel_change_table(pair.kernels)


def change_label(change: KernelChange) -> str:
    """The kernel's label, or the words for the overlap or idle time that is listed among the kernels."""
    return change.name if change.name in BEYOND_KERNELS.values() else kernel_label(change.name)


def kernel_change_table(kernels: list[KernelChange]) -> Iterator[Table]:
    rows = [
        Row(
            [
                change_label(each),
                each.change,
                duration(each.base_ns),
                duration(each.new_ns),
                duration(each.delta_ns, signed=True),
            ],
            note=each.launches,
            summary=each.name in BEYOND_KERNELS.values(),
        )
        for each in kernels[:_TOP_KERNELS]
    ]
    if rest := kernels[_TOP_KERNELS:]:
        base, new = sum(each.base_ns or 0 for each in rest), sum(each.new_ns or 0 for each in rest)
        cells = [
            counted(len(rest), "other kernel"),
            "",
            duration(base),
            duration(new),
            duration(new - base, signed=True),
        ]
        rows.append(Row(cells, summary=True))
    if rows:
        yield Table([Column("Kernel", "name"), Column("Change", "text"), *map(Column, ["Base", "New", "Effect"])], rows)


def _findings(findings: list[Finding], side: str) -> Iterator[Block]:
    shown, rest = first([each for each in findings if each.severity != "info"], 6, "finding")
    yield from wording.finding_items(shown, side)
    yield from rest


def _time(time_ns: int | None, in_doubt: bool) -> str:
    return duration(time_ns) + " (doubtful)" * in_doubt


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return ""
    if cell.time_ns is None:
        return "no time"
    doubt = "?" if cell.verdict == "inconclusive" else ""
    return _time(cell.time_ns, cell.in_doubt) + ("" if cell.ratio is None else f" ({cell.ratio:.2f}x{doubt})")
