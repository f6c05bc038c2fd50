"""Puts together the section of each benchmark, which the page draws when the reader opens it."""

from collections import defaultdict
from collections.abc import Iterator

from tracepipe.model import Benchmark, Finding
from tracepipe.prose import duration, printable
from tracepipe.reports import document, wording
from tracepipe.reports.analysis_outline import kernels_by_rank
from tracepipe.reports.document import Tone
from tracepipe.reports.html import blocks
from tracepipe.reports.html.blocks import Block, Heading, Include, Message, Names, Note, Part, Summary, Table, Texts
from tracepipe.reports.html.kernels import kernel_blocks, kind_blocks, operator_blocks
from tracepipe.reports.html.rounds import round_blocks
from tracepipe.reports.html.templating import anchor
from tracepipe.reports.html.timeline import timeline_blocks

_MOST_OPEN_SECTIONS = 3


class Entry:
    """One benchmark on one rank, with what both its row in the table and its section show."""

    def __init__(self, benchmark: Benchmark, findings: list[Finding]) -> None:
        self.benchmark = benchmark
        self.findings = findings
        self.anchor = anchor(benchmark.name, benchmark.rank)
        self.tone = wording.STATUS_TONES[benchmark.status]
        self.basis = wording.basis(benchmark)
        self.witnesses = wording.witnesses(benchmark)
        self.remarks = wording.remarks(benchmark)
        self.alerts = list(dict.fromkeys(_alert(each) for each in findings if each.severity != "info"))


def entries_of(groups: list[list[Benchmark]], findings: list[Finding]) -> Iterator[list[Entry]]:
    """The entries of each benchmark's ranks. A finding that compares the ranks belongs to all of them."""
    own: dict[tuple[str | None, int | None], list[Finding]] = defaultdict(list)
    shared: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.rank is None or finding.kind in ("skew", "ranks"):
            shared[finding.benchmark].append(finding)
        else:
            own[finding.benchmark, finding.rank].append(finding)
    for ranks in groups:
        yield [Entry(each, own.get((each.name, each.rank), []) + shared.get(each.name, [])) for each in ranks]


def section_parts(groups: list[list[Entry]]) -> Iterator[Part]:
    """A few sections start open: the first ones that have a finding, or all if they are few, or else the first."""
    entries = [each for ranks in groups for each in ranks]
    telling = entries if len(entries) <= _MOST_OPEN_SECTIONS else [each for each in entries if each.alerts]
    opened = telling[:_MOST_OPEN_SECTIONS] or entries[:1]
    for ranks in groups:
        included = []
        if len(ranks) > 1:
            shared = Part(f"ranks-of-{ranks[0].anchor}", list(_rank_blocks(ranks)))
            included.append(Include(shared.anchor))
            yield shared
        for entry in ranks:
            yield Part(entry.anchor, list(_blocks(entry, included)), _summary(entry), entry in opened)


def _alert(finding: Finding) -> tuple[Tone, str]:
    level = "in doubt" if finding.in_doubt else finding.severity
    return wording.SEVERITY_TONES[finding.severity], f"{level}: {wording.finding_kind(finding)}"


def _summary(entry: Entry) -> Summary:
    benchmark = entry.benchmark
    time = "no time" if benchmark.time_ns is None else duration(benchmark.time_ns)
    title = printable(wording.label(benchmark.name, benchmark.rank))
    return Summary(benchmark.status, entry.tone, title, f"{time}, {entry.basis}", entry.alerts)


def _blocks(entry: Entry, included: list[Include]) -> Iterator[Block]:
    benchmark = entry.benchmark
    for finding in entry.findings:
        yield Message(finding.severity, wording.SEVERITY_TONES[finding.severity], printable(finding.message))
    setup = wording.setup(benchmark.environment)
    yield Note(printable(f"Recorded on {setup}. " if setup else "") + f"Checked by: {entry.witnesses}.")
    if entry.remarks:
        yield Note(printable(f"Notes: {entry.remarks}."))
    yield from included
    if benchmark.rounds:
        yield from round_blocks(benchmark)
    if benchmark.excerpt:
        yield from timeline_blocks(benchmark.excerpt)
    if len(benchmark.kinds) > 1:
        yield from kind_blocks(benchmark)
    if benchmark.kernels:
        yield from kernel_blocks(benchmark)
    if benchmark.operators:
        yield from operator_blocks(benchmark)


def _rank_blocks(entries: list[Entry]) -> Iterator[Block]:
    ranks = [each.benchmark for each in entries]
    times = [each.time_ns for each in ranks]
    keys = [time or 0 for time in times]
    columns: list[blocks.Column] = [
        Texts(
            "Rank",
            ["No rank" if each.rank is None else f"Rank {each.rank}" for each in ranks],
            links=[each.anchor for each in entries],
        ),
        Texts("Status", [each.status for each in ranks]),
        Texts("Rests on", [each.basis for each in entries]),
        Names("GPU", [printable(each.environment.gpu or "unknown") for each in ranks]),
        Texts("Time", list(map(duration, times)), keys, is_number=True, is_main=True, full_bar=max(keys)),
    ]
    yield Heading("All ranks")
    yield blocks.folded(Table("ranks", columns, [each.tone for each in entries], is_sortable=True), "rank")
    if len(timed := [each for each in ranks if each.time_ns]) > 1:
        for block in kernels_by_rank(timed, by_operator=False):
            if isinstance(block, document.Heading):
                yield Heading(printable(block.text))
            elif block.rows:
                yield blocks.from_document("rank-kernels", block, main_column=block.columns[1].title)
