"""Judges and times the benchmarks that were read together."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

import numpy as np
from msgspec import Struct, structs

from tracepipe.manifest import Head
from tracepipe.matching.decision import Outcome
from tracepipe.matching.differences import Differences, find_differences
from tracepipe.model import Benchmark, Finding, Round
from tracepipe.observing.listing import Listing
from tracepipe.observing.recording import Events, Session
from tracepipe.options import Ignored, Metric, Options, ignoring
from tracepipe.timing import Launches, time_rounds, time_tables
from tracepipe.traces.arrays import Ints, Mask
from tracepipe.verdicts.benchmark import describe
from tracepipe.verdicts.file_facts import Subject
from tracepipe.verdicts.rounds import apply_differences
from tracepipe.witnesses.testimony import Case


class Verdict(Struct):
    """A benchmark's entry in the report and its findings, with what later steps need to know about it."""

    benchmark: Benchmark
    findings: list[Finding]
    stem: str
    """The part of the benchmark's name that comes from its file names."""
    label: str
    """The part of its name that comes from its marked ranges, or ""."""
    heads: dict[int, Head]
    """By round number, whether the session that the round opens lost its first records. A bundle stores this."""
    relied_on: set[int]
    """The numbers of the rounds that served as evidence, which a bundle must include."""
    listing: Listing | None
    """Every device event of the benchmark. It is kept only for `tracepipe.events`."""


def judge_all(subjects: Sequence[Subject], heads: Mapping[Session, Head], options: Options) -> list[Verdict]:
    """Returns a verdict for each subject. All subjects must share one list of names.

    Their events are timed together, because most benchmarks have too few for a numpy call of their own to pay off.
    """
    if not subjects:
        return []
    ignored = ignoring(options.ignore)
    differences = [find_differences(_case(each, heads), ignored) for each in subjects]
    recordings = [each.recording for each in subjects]
    names, events = recordings[0].names, _joined([each.events for each in recordings])
    numbers = np.array([number for each in recordings for number in each.numbers], np.int64)
    sizes = [stop - start for each in recordings for start, stop in pairwise(each.bounds)]
    round_ = np.repeat(np.arange(len(sizes)), sizes)
    owner = np.repeat(np.arange(len(subjects)), [len(each.numbers) for each in recordings])[round_]

    is_ignored = np.array(list(map(ignored, names)), bool)[events.name]
    counted = _launched_in_round(differences) & ~is_ignored
    listed = np.isin(owner * len(names) + events.name, _listed_groups(subjects, names))
    timed = iter(time_rounds(events, round_, numbers.tolist(), counted, listed))
    verdicts, chosen = [], []
    for subject, found in zip(subjects, differences, strict=True):
        own = list(islice(timed, len(subject.recording.numbers)))
        verdicts.append(_verdict(subject, found, own, options.metric, ignored))
        complete = [each.complete for each in own]
        chosen += complete if any(complete) else [True] * len(own)

    for index, name, time in _totals(owner[is_ignored], events.name[is_ignored], events.duration[is_ignored]):
        benchmark = verdicts[index].benchmark
        benchmark.ignored[names[name]] = round(time / len(benchmark.rounds))

    used = counted & np.array(chosen, bool)[round_]
    columns = owner, round_, events.name, events.operator, events.grid, events.duration
    launches = Launches(*(column[used] for column in columns))
    for verdict, tables in zip(verdicts, time_tables(launches, numbers, names, len(subjects)), strict=True):
        verdict.benchmark.kernels, verdict.benchmark.operators = tables
    return verdicts


def _totals(owner: Ints, name: Ints, duration: Ints) -> Iterator[tuple[int, int, int]]:
    """Yields the benchmark, the name and the total time of each name in each benchmark, the longest first."""
    totals = Counter[tuple[int, int]]()
    for index, each, time in zip(owner.tolist(), name.tolist(), duration.tolist(), strict=True):
        totals[index, each] += time
    return ((*key, time) for key, time in totals.most_common())


def _verdict(subject: Subject, found: Differences, rounds: list[Round], metric: Metric, ignored: Ignored) -> Verdict:
    faulty = apply_differences(found, rounds, ignored)
    benchmark, findings = describe(subject.file_facts, found, faulty, rounds, metric, ignored)
    if listing := subject.listing:
        listing.missing = [(each.round, own.difference) for each in faulty for own in each.occurrences if own.missing]
        listing.spilled[: subject.recording.bounds[-1]] = ~_launched_in_round([found])
    heads = {rounds[index].number: head for index, head in found.case.heads.items()}
    relied_on = {rounds[index].number for index in found.relied_on}
    return Verdict(benchmark, findings, subject.file_facts.stem, subject.file_facts.label, heads, relied_on, listing)


def _case(subject: Subject, heads: Mapping[Session, Head]) -> Case:
    recording, manifest = subject.recording, subject.file_facts.manifest
    own = {each.rounds.start: heads[each] for each in recording.sessions if each in heads}
    # A bundle lacks the other sessions of the recording process, so its manifest stores what those showed.
    if manifest and manifest.selection:
        carried = manifest.selection.heads
        own = {index: carried[number] for index, number in enumerate(recording.numbers) if number in carried}
    return Case(recording, subject.log, own)


def _joined(parts: list[Events]) -> Events:
    if len(parts) == 1:
        return parts[0]
    return Events(*map(np.concatenate, zip(*map(structs.astuple, parts), strict=True)))


def _launched_in_round(differences: list[Differences]) -> Mask:
    """Selects all events except proven spill-over, which was launched before the recording began."""
    own = np.ones(sum(each.case.recording.bounds[-1] for each in differences), bool)
    first = 0
    for found in differences:
        bounds = found.case.recording.bounds
        for observation, ruling in found.early.items():
            for index in observation.rounds if ruling.outcome is Outcome.PROVEN else ():
                own[first + bounds[index] : first + bounds[index] + len(observation.early)] = False
        first += bounds[-1]
    return own


def _listed_groups(subjects: Sequence[Subject], names: list[str]) -> list[int]:
    """Returns the kernels that each benchmark's log lists, each as `benchmark * len(names) + name`."""
    places = {name: index for index, name in enumerate(names)}
    return [
        owner * len(names) + places[name]
        for owner, subject in enumerate(subjects)
        if (log := subject.log)
        for name in log.recorded_names
        if name in places and log.keys[name] in log.scope
    ]
