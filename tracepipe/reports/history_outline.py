"""The contents of a history's terminal and Markdown reports, and the wording that its HTML page shares."""

import math
from collections.abc import Iterator

from tracepipe.names import clipped, kernel_label, listed_names
from tracepipe.prose import counted, duration, listed
from tracepipe.reports import wording
from tracepipe.reports.comparison_outline import kernel_change_table
from tracepipe.reports.document import Block, Column, Heading, Headline, Note, Row, Table, Tone, first
from tracepipe.tracking.model import TROUBLED, History, Loss, Series, Step

_EXPLAINED = 4
_LONGEST_RUN_TITLE = 24


def history_outline(history: History, for_ticket: bool) -> Iterator[Block]:
    yield headline(history)
    yield Note(span(history))
    most = 20 if for_ticket else 50
    changes = ranked_changes(history)
    recent = [each for each in changes if each[1].run >= history.first_recent_run]
    yield from _changes(
        f"Changes in the last {counted(min(history.recent, len(history.run_list)), 'run')}", recent, history, most
    )
    unconfirmed = [(each, each.unconfirmed) for each in history.series if each.unconfirmed]
    unconfirmed.sort(key=lambda each: -_size(each[1]))
    yield from _changes("Changes in the last run only, which may be noise", unconfirmed, history, most)
    yield from _trouble(history, most)
    yield from _changes("Earlier changes", changes[len(recent) :], history, most)
    for series, step in changes[:_EXPLAINED]:
        yield Heading(f"What changed in {label(series)} at {run_title(history, step.run)}")
        yield from (Note(pattern.message) for pattern in step.patterns)
        yield from kernel_change_table(step.kernels)
    if history.skipped:
        yield Note(f"Skipped {counted(len(history.skipped), 'run')}: {listed([e.reason for e in history.skipped])}.")


def headline(history: History) -> Headline:
    slower = sum(bool(each.slowdown_since(history.first_recent_run)) for each in history.series)
    names = {each.name for each in history.series}
    facts = [
        f"{counted(len(names), 'benchmark')} in {counted(len(history.run_list), 'run')}",
        counted(sum(len(each.changes) for each in history.series), "change"),
        counted(slower, "recent slowdown") if slower else "no recent slowdown",
    ]
    if troubled := sum(each.statuses[-1] in TROUBLED for each in history.series):
        facts.append(f"{troubled:,} faulty or doubtful in the last run")
    if gone := sum(each.has_just_vanished for each in history.series):
        facts.append(f"{gone:,} missing from the last run")
    if len(history.run_list) == 1:
        facts[1:3] = ["one run can show no change"]
    if history.metric != "busy":
        facts.append(f"times are the {history.metric}")
    return wording.headline(history.severity, "; ".join(facts) + ".")


def span(history: History) -> str:
    ends = [
        clipped(run.title, 60) + (f" ({run.recorded_at:%Y-%m-%d})" if run.recorded_at else "")
        for run in (history.run_list[0], history.run_list[-1])
    ]
    return f"The runs go from {ends[0]} to {ends[1]}."


def ranked_changes(history: History) -> list[tuple[Series, Step]]:
    """All changes: the recent ones first, largest first, and then the earlier ones, latest first."""
    changes = [(series, step) for series in history.series for step in series.changes]
    return sorted(changes, key=lambda each: (-min(each[1].run, history.first_recent_run), -_size(each[1])))


def label(series: Series) -> str:
    return wording.label(series.name, series.rank) + f" ({series.kind})" * bool(series.kind)


def run_title(history: History, position: int) -> str:
    return clipped(history.run_list[position].title, _LONGEST_RUN_TITLE)


def tone(step: Step) -> Tone:
    return "bad" if step.ratio > 1 else "good"


def cause(step: Step) -> str:
    """What made the time change, in a few words."""
    facts = [pattern.message.removesuffix(".") for pattern in step.patterns if pattern.kind == "environment"]
    for change in ("added", "removed", "slower" if step.ratio > 1 else "faster"):
        if names := [each.name for each in step.kernels if each.change == change]:
            facts.append(f"{change}: {listed_names(names, 2)}")
    facts += [each.launches for each in step.kernels if each.launches][:1]
    return "; ".join(facts)


def loss_text(loss: Loss, history: History) -> str:
    what = kernel_label(loss.kernel) if loss.kernel else "kernels"
    first_run, last_run = run_title(history, loss.first_run), run_title(history, loss.last_run)
    if loss.runs == 1:
        return f"lost {what} in {first_run}"
    stretch = f"{loss.runs:,} of {counted(loss.last_run - loss.first_run + 1, 'run')}"
    return f"began to lose {what} in {first_run}, and did in {stretch} up to {last_run}"


def _size(step: Step) -> float:
    return abs(math.log(step.ratio))


def _changes(title: str, changes: list[tuple[Series, Step]], history: History, most: int) -> Iterator[Block]:
    shown, rest = first(changes, most, "change")
    rows = [
        Row(
            [
                label(series),
                run_title(history, step.run),
                "slower" if step.ratio > 1 else "faster",
                duration(step.before_ns),
                duration(step.after_ns),
                f"{step.ratio:.3f}x",
            ],
            tone(step),
            cause(step),
        )
        for series, step in shown
    ]
    if rows:
        yield Heading(title)
        columns = [Column("Benchmark", "name"), Column("Since", "text"), Column("Change", "status")]
        yield Table([*columns, *map(Column, ["Before", "After", "Ratio"])], rows)
    yield from rest


def _trouble(history: History, most: int) -> Iterator[Block]:
    """A table of the benchmarks with faulty or doubtful runs, the most recently affected first."""
    troubled = []
    for series in history.series:
        if runs := [run for run, status in enumerate(series.statuses) if status in TROUBLED]:
            troubled.append((series, runs))
    shown, rest = first(sorted(troubled, key=lambda each: -each[1][-1]), most, "benchmark")
    rows = []
    for series, runs in shown:
        counts = [f"{series.statuses.count(status):,}" for status in TROUBLED]
        note = loss_text(series.losses[-1], history) if series.losses else ""
        rows.append(Row([label(series), *counts, run_title(history, runs[-1])], note=note))
    if rows:
        yield Heading("Faulty and doubtful runs")
        yield Table(
            [Column("Benchmark", "name"), Column("Faulty"), Column("Doubtful"), Column("Last in", "text")], rows
        )
    yield from rest
