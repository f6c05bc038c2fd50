"""The findings about files and records: damaged, unfinished, empty, impossibly timed, or outside every round."""

from collections.abc import Iterator

from tracepipe.catalogue.file_names import holes
from tracepipe.manifest import Phase
from tracepipe.matching.match import Match
from tracepipe.model import Finding, Round
from tracepipe.names import listed_names
from tracepipe.prose import capitalized, counted, duration, listed, numbered
from tracepipe.verdicts.launch_findings import by_rounds_met
from tracepipe.verdicts.members import Member

_PHASES: dict[Phase, str] = {
    "setup": "in set-up",
    "running": "while running",
    "stopping": "while stopping the profiler",
    "export": "in the export of its trace",
}


def damage_findings(member: Member) -> Iterator[Finding]:
    for serious in (True, False):
        files = [read for read in member.files if read.trace.damage and read.trace.spoiled == serious]
        if not files:
            continue
        places = []
        for read in files[:3]:
            damage = next(each for each in read.trace.damage if each.serious == serious)
            places.append(
                f"{read.file.source.path}{f', byte {damage.offset:,}' if damage.offset else ''}: {damage.problem}."
            )
        others = f" So it is with {counted(len(files) - 3, 'more file')}." if len(files) > 3 else ""
        traces = {read.trace for read in files}
        numbers = [number for number, read in zip(member.numbers, member.origins, strict=True) if read.trace in traces]
        effect = (
            f"Events may be unread, so {numbered('round', numbers)} cannot count for the time. That is a fault of the "
            "file, not a loss by the profiler: copy or record it again."
            if serious
            else "Every device event was read, so the time is right. torch writes such JSON for names that hold quotes "
            "or control characters; rename those to keep other tools working."
        )
        message = f"{' '.join(places)}{others} {effect}"
        yield Finding(kind="damaged", severity="error" if serious else "warning", rounds=numbers, message=message)


def unfinished_findings(member: Member) -> Iterator[Finding]:
    manifest = member.series.manifest
    facts, numbers = [], set()
    if manifest and (progress := manifest.progress):
        rank = "The recording" if member.rank is None else f"Rank {member.rank}"
        where = "the warm-up" if progress.round is None else f"round {progress.round}"
        facts.append(
            f"{rank} stopped in {where}, {_PHASES[progress.phase]}: it hung, failed or was killed. "
            "After a timeout, stacks.txt beside the manifest holds every thread's stack."
        )
        numbers |= {progress.round} - {None}
    temporary = [file.number for file in member.temporary]
    if member.temporary:
        facts.append(f"An export never finished, and left {listed([file.source.path for file in member.temporary])}.")
    if member.has_file_numbers and not member.series.selection:
        known = [read.file.number for read in member.files] + temporary
        if skipped := holes(number for number in known if number is not None):
            facts.append(
                f"The numbering skips {numbered('round', skipped)}: likely a file was not written or uploaded."
            )
            numbers.update(skipped)
    if facts:
        message = " ".join([*facts, "The time rests on the other rounds; record again to have them all."])
        rounds = sorted(number for number in numbers.union(temporary) if number is not None)
        yield Finding(kind="unfinished", severity="error", rounds=rounds, message=message)


def empty_findings(member: Member, match: Match) -> Iterator[Finding]:
    if shapes := [shape for shape in match.shapes if shape.is_empty]:
        numbers = [member.numbers[index] for index in sorted(index for shape in shapes for index in shape.rounds)]
        cause = (
            "Work was launched, so device tracing likely failed, or another profiler held it: record again."
            if any(shape.has_calls for shape in shapes)
            else "Likely nothing was launched, or the profiler ran without ProfilerActivity.CUDA: check both."
        )
        message = (
            f"{capitalized(numbered('round', numbers))}: no device event was recorded, so there is no time. {cause}"
        )
        yield Finding(kind="empty", severity="error", rounds=numbers, message=message)


def timestamp_findings(broken: list[tuple[int, str, bool]], rounds: list[Round]) -> Iterator[Finding]:
    """From each impossible event's round index, its name, and whether it is stalled rather than untimed."""
    if not broken:
        return
    kernels = by_rounds_met((name, [index]) for index, name, _ in broken)
    numbers = [rounds[index].number for index in sorted({index for index, _, _ in broken})]
    facts = {
        "a duration that encloses the next three launches on the same stream, which inflates the time; the completion "
        "was likely stamped late, after a stall"
        if is_stalled
        else "a timestamp or duration that is zero, negative or no number; the profiler likely could not time it"
        for _, _, is_stalled in broken
    }
    message = (
        f"{capitalized(numbered('round', numbers))}: {listed_names(kernels)} "
        f"{'has' if len(kernels) == 1 else 'have'} {', or '.join(sorted(facts))}. "
        "Such a round does not count for the time: record it again."
    )
    yield Finding(
        kind="timestamps", severity="error", rounds=numbers, kernel=kernels[0], kernels=kernels, message=message
    )


def outside_findings(member: Member) -> Iterator[Finding]:
    facts = []
    if events := sum(read.content.outside_events for read in member.files):
        total = duration(sum(read.content.outside_ns for read in member.files))
        facts.append(
            f"Launched outside the marked rounds, and so in no time: {counted(events, 'device event')}, {total}."
        )
    if idle := sum(read.content.idle_ranges for read in member.files):
        facts.append(
            f"Left out, with neither a launch nor a device event: {counted(idle, 'marked range')}. "
            "If there was work, the profiler's buffers likely ran full: record fewer rounds at a time."
        )
    if facts:
        yield Finding(kind="outside_rounds", severity="info", message=" ".join(facts))
