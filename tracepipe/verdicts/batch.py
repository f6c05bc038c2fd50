"""Judges and times the benchmarks that were read together."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct, structs

from tracepipe.manifest import Head
from tracepipe.matching.decision import Outcome
from tracepipe.matching.differences import Differences, find_differences
from tracepipe.model import Benchmark, Finding
from tracepipe.observing.recording import Events, Session
from tracepipe.options import Ignored
from tracepipe.timing import kernel_statistics, time_rounds
from tracepipe.traces.arrays import Mask
from tracepipe.verdicts.benchmark import describe
from tracepipe.verdicts.profile import Subject
from tracepipe.witnesses.testimony import Case


class Verdict(Struct):
    """A benchmark's entry in the report. A bundle needs the rest: `heads` by round, and the rounds `relied_on`."""

    benchmark: Benchmark
    findings: list[Finding]
    heads: dict[int, Head]
    relied_on: set[int]


def judge_all(subjects: Sequence[Subject], heads: Mapping[Session, Head], ignored: Ignored) -> list[Verdict]:
    """The subjects share one list of names. Their events are timed together, as most are too few to time alone."""
    if not subjects:
        return []
    differences = [find_differences(_case(each, heads), ignored) for each in subjects]
    recordings = [each.recording for each in subjects]
    names, events = recordings[0].names, _joined([each.events for each in recordings])
    numbers = np.array([number for each in recordings for number in each.numbers], np.int64)
    sizes = [stop - start for each in recordings for start, stop in zip(each.bounds, each.bounds[1:], strict=False)]
    round_ = np.repeat(np.arange(len(sizes)), sizes)
    owner = np.repeat(np.arange(len(subjects)), [len(each.numbers) for each in recordings])
    group = owner[round_] * len(names) + events.name

    counted = _launched_in_round(differences) & ~np.array(list(map(ignored, names)), bool)[events.name]
    timed = time_rounds(events, round_, numbers.tolist(), counted, np.isin(group, _listed_groups(subjects, names)))
    verdicts, chosen, first = [], [], 0
    for subject, found in zip(subjects, differences, strict=True):
        own = timed[first : (first := first + len(subject.recording.numbers))]
        by_number = {own[index].number: head for index, head in found.case.heads.items()}
        relied_on = {own[index].number for index in found.relied_on}
        verdicts.append(Verdict(*describe(subject.profile, found, own, ignored), by_number, relied_on))
        complete = [each.complete for each in own]
        chosen += complete if any(complete) else [True] * len(own)

    used = counted & np.array(chosen, bool)[round_]
    statistics = kernel_statistics(group[used], round_[used], events.duration[used], numbers, names, len(subjects))
    for verdict, kernels in zip(verdicts, statistics, strict=True):
        verdict.benchmark.kernels = kernels
    return verdicts


def _case(subject: Subject, heads: Mapping[Session, Head]) -> Case:
    recording, manifest = subject.recording, subject.profile.manifest
    own = {each.rounds.start: heads[each] for each in recording.sessions if each in heads}
    if manifest and manifest.selection:  # a bundle's traces come from no process, so its manifest speaks for them
        carried = manifest.selection.heads
        own = {index: carried[number] for index, number in enumerate(recording.numbers) if number in carried}
    return Case(recording, subject.log, own)


def _joined(parts: list[Events]) -> Events:
    if len(parts) == 1:
        return parts[0]
    return Events(*map(np.concatenate, zip(*map(structs.astuple, parts), strict=True)))


def _launched_in_round(differences: list[Differences]) -> Mask:
    """All events but spill-over."""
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
    places = {name: index for index, name in enumerate(names)}
    return [
        owner * len(names) + places[name]
        for owner, subject in enumerate(subjects)
        if (log := subject.log)
        for name in log.recorded_names
        if name in places and log.keys[name] in log.scope
    ]
