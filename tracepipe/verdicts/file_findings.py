"""The findings about a benchmark's files: damaged, unfinished, without ids, or with work outside every round."""

from collections.abc import Iterator

from tracepipe.catalogue.file_names import holes
from tracepipe.manifest import Phase
from tracepipe.model import Finding, SkippedFile
from tracepipe.observing.round_sets import RoundSet
from tracepipe.prose import counted, duration, listed, more_files, numbered

_PHASES: dict[Phase, str] = {
    "setup": "in set-up",
    "running": "while running",
    "stopping": "while stopping the profiler",
    "export": "in the export of its trace",
}


def damage_findings(round_set: RoundSet) -> Iterator[Finding]:
    """Yields an error for the files whose damage may hide events, and a warning for the other damaged files."""
    for serious in (True, False) if any(read.trace.damage for read in round_set.files) else ():
        files = [read for read in round_set.files if read.trace.damage and read.trace.has_serious_damage == serious]
        traces = {read.trace for read in files}
        numbers = [
            number for number, read in zip(round_set.numbers, round_set.origins, strict=True) if read.trace in traces
        ]
        if not numbers:
            continue
        places = []
        for read in files[:3]:
            damage = next(each for each in read.trace.damage if each.serious == serious)
            places.append(
                f"{read.file.source.path}{f', byte {damage.offset:,}' if damage.offset else ''}: {damage.problem}."
            )
        others = more_files(len(files) - 3)
        effect = (
            f"Some events may not have been read, so the time leaves out {numbered('round', numbers)}. That is a fault "
            "of the file, not a loss by the profiler: copy or record it again."
            if serious
            else "Every device event was read, so the time is right. torch writes such JSON for names that hold quotes "
            "or control characters; rename those to keep other tools working."
        )
        message = f"{' '.join(places)}{others} {effect}"
        yield Finding(kind="damaged", severity="error" if serious else "warning", rounds=numbers, message=message)


def unfinished_findings(round_set: RoundSet) -> Iterator[Finding]:
    """Yields an error if a round left no trace, as when the recording hung or a numbered file is absent."""
    manifest = round_set.series.manifest
    facts, numbers = [], set()
    if manifest and (progress := manifest.progress):
        rank = "The recording" if round_set.rank is None else f"Rank {round_set.rank}"
        where = "the warm-up" if progress.round is None else f"round {progress.round}"
        facts.append(
            f"{rank} stopped in {where}, {_PHASES[progress.phase]}: it hung, failed or was killed. "
            "After a timeout, stacks.txt beside the manifest holds every thread's stack."
        )
        numbers |= {progress.round} - {None}
    temporary = [file.number for file in round_set.temporary]
    if round_set.temporary:
        facts.append(
            f"An export never finished, and left {listed([file.source.path for file in round_set.temporary])}."
        )
    if round_set.has_file_numbers and not round_set.series.selection:
        known = [read.file.number for read in round_set.files] + temporary
        if skipped := holes(number for number in known if number is not None):
            facts.append(
                f"The numbering skips {numbered('round', skipped)}: likely a file was not written or uploaded."
            )
            numbers.update(skipped)
    if facts:
        message = " ".join([*facts, "The time is based on the other rounds; record again to have them all."])
        rounds = sorted(number for number in numbers.union(temporary) if number is not None)
        yield Finding(kind="unfinished", severity="error", rounds=rounds, message=message)


def earlier_run_findings(round_set: RoundSet) -> Iterator[Finding]:
    if numbers := [read.file.number or 0 for read in round_set.earlier_run]:
        first_round = round_set.files[0].file.number
        message = (
            f"The files of {numbered('round', numbers)} were recorded before round {first_round}, so "
            "they are likely left from an earlier run. They were set aside, and the time is that of the last run. "
            "Empty the folder before recording again."
        )
        yield Finding(kind="set_aside", severity="warning", message=message)


def dead_link_findings(links: list[SkippedFile]) -> Iterator[Finding]:
    if links:
        message = (
            f"{listed([each.path for each in links])} {'is a broken link' if len(links) == 1 else 'are broken links'}. "
            "If that was a log of launches, the rounds could not be checked against it: upload the file itself."
        )
        yield Finding(kind="damaged", severity="warning", message=message)


def outside_findings(round_set: RoundSet) -> Iterator[Finding]:
    """Yields a note about work that was launched outside every round, and about marked ranges without work."""
    facts = []
    if events := sum(read.content.outside_events for read in round_set.files):
        total = duration(sum(read.content.outside_ns for read in round_set.files))
        facts.append(f"Launched outside the rounds, and so not counted: {counted(events, 'device event')}, {total}.")
    if idle := sum(read.content.pieces.idle for read in round_set.files if read.content.pieces):
        facts.append(
            f"The time leaves out {counted(idle, 'marked range')} with neither a launch nor a device event. "
            "If work did run there, the profiler's buffers likely ran full: record fewer rounds at a time."
        )
    if facts:
        yield Finding(kind="outside_rounds", severity="info", message=" ".join(facts))


def calls_set_aside(round_set: RoundSet) -> Iterator[Finding]:
    """Yields a note if launch calls could not be used as evidence, because the device events have no ids."""
    if numbers := [n for n, read in zip(round_set.numbers, round_set.origins, strict=True) if read.content.lacks_ids]:
        message = (
            f"The launch calls of {numbered('round', numbers)} were set aside: no device event there has a correlation "
            "id, so the calls cannot be matched with their kernels. Likely a tool rewrote the traces and removed the "
            "ids."
        )
        yield Finding(kind="set_aside", severity="info", rounds=numbers, witnesses=["launch_calls"], message=message)
