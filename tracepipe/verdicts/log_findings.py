"""The findings about the logs themselves: those that fit no benchmark or no round, and those that could not be read."""

from collections.abc import Iterator, Sequence

from tracepipe.catalogue.titles import TitleIndex
from tracepipe.model import Finding, SkippedFile
from tracepipe.names import listed_names, logged_name
from tracepipe.pairing.offers import OfferedLog
from tracepipe.prose import counted, listed, more_files, numbered
from tracepipe.witnesses.testimony import Case


def unmatched_findings(logs: Sequence[OfferedLog], paired: set[int], titles: TitleIndex) -> Iterator[Finding]:
    """Yields an error for the logs that fit no benchmark, and a note for unused sections of the other logs.

    `paired` holds the identities of the sections that fit a benchmark.
    """
    fitting = [offered for offered in logs if any(section.identity in paired for section in offered.log.sections)]
    # If one of a set of numbered logs fits, the others are no error: their rounds or ranks just left no trace.
    sets_in_use = {offered.numbered_set for offered in fitting if offered.numbered_set}
    unmatched = [
        offered
        for offered in logs
        if offered.audience
        and paired.isdisjoint(section.identity for section in offered.log.sections)
        and offered.numbered_set not in sets_in_use
        and not all(section.is_tentative for section in offered.log.sections)
        and not offered.names_a_benchmark(titles)
    ]
    if unmatched:
        kernels = list(dict.fromkeys(logged_name(name) for name in unmatched[0].log.sections[0].names[:20]))
        message = (
            f"The launches of {listed([offered.log.path for offered in unmatched])} fit none of the benchmarks, so "
            f"nothing was checked against them; they start with {listed_names(kernels)}. Likely "
            "the log is from another run, or its kernels never ran: move it into the folder of the benchmark that it "
            "belongs to, or out of the inputs."
        )
        yield Finding(kind="unmatched_log", severity="error", kernel=kernels[0], kernels=kernels, message=message)
    reported = {offered.log.path for offered in unmatched}
    leftovers = [
        f"{section.path} line {section.line:,}"
        for offered in logs
        if offered.log.path not in reported
        for section in offered.log.sections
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
