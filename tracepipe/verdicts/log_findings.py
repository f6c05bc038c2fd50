"""The findings about the logs themselves: those that fit no benchmark or no round, and those that could not be read."""

from collections.abc import Iterator, Sequence

from tracepipe.catalogue.titles import TitleIndex
from tracepipe.model import Finding, SkippedFile
from tracepipe.names import listed_names, logged_name
from tracepipe.pairing.candidates import FoundLog
from tracepipe.prose import counted, listed, more_files, numbered
from tracepipe.witnesses.testimony import Case


def unmatched_findings(logs: Sequence[FoundLog], paired: set[int], titles: TitleIndex) -> Iterator[Finding]:
    """Yields an error for the logs that fit no benchmark, and a note for unused sections of the other logs.

    `paired` holds the identities of the sections that fit a benchmark.
    """
    fitting = [found_log for found_log in logs if any(section.identity in paired for section in found_log.log.sections)]
    # If one of a set of numbered logs fits, the others are no error: their rounds or ranks just left no trace.
    sets_in_use = {found_log.numbered_set for found_log in fitting if found_log.numbered_set}
    unmatched = [
        found_log
        for found_log in logs
        if found_log.audience
        and paired.isdisjoint(section.identity for section in found_log.log.sections)
        and found_log.numbered_set not in sets_in_use
        and not all(section.is_tentative for section in found_log.log.sections)
        and not found_log.names_a_benchmark(titles)
    ]
    if unmatched:
        kernels = list(dict.fromkeys(logged_name(name) for name in unmatched[0].log.sections[0].names[:20]))
        message = (
            f"The launches of {listed([found_log.log.path for found_log in unmatched])} fit none of the benchmarks, so "
            f"nothing was checked against them; they start with {listed_names(kernels)}. Likely "
            "the log is from another run, or its kernels never ran: move it into the folder of the benchmark that it "
            "belongs to, or out of the inputs."
        )
        yield Finding(kind="unmatched_log", severity="error", kernel=kernels[0], kernels=kernels, message=message)
    reported = {found_log.log.path for found_log in unmatched}
    leftovers = [
        f"{section.path} line {section.line:,}"
        for found_log in logs
        if found_log.log.path not in reported
        for section in found_log.log.sections
        if section.identity not in paired
    ]
    if leftovers := list(dict.fromkeys(leftovers)):
        message = f"No trace here belongs to {counted(len(leftovers), 'section')} of the logs: {listed(leftovers)}."
        yield Finding(kind="unmatched_log", severity="info", message=message)


def log_set_aside(case: Case) -> Iterator[Finding]:
    """Yields a note for the rounds that could not be checked against the benchmark's log."""
    if case.log is None or len(case.log.lists) == len(case.recording.numbers):
        return
    unlisted = [each for each in case.recording.observations if not case.log.list_for(each) and not each.is_empty]
    if numbers := sorted(case.recording.numbers[index] for each in unlisted for index in each.rounds):
        message = (
            f"The log ({listed(case.log.paths, 2)}) was set aside for {numbered('round', numbers)}, as no part of it "
            "fits what ran there. The other checks still apply."
        )
        yield Finding(kind="set_aside", severity="info", rounds=numbers, witnesses=["log"], message=message)


def unreadable_findings(files: Sequence[SkippedFile]) -> Iterator[Finding]:
    if files:
        places = " ".join(f"{file.path}: {file.reason}." for file in files[:3])
        others = more_files(len(files) - 3)
        message = f"{places}{others} The rounds could not be checked against it: repair it, or remove it."
        yield Finding(kind="damaged", severity="error", message=message)
