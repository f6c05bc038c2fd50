"""What a benchmark's files say of it, whatever its rounds turn out to hold."""

from msgspec import Struct, structs

from tracepipe.manifest import Manifest
from tracepipe.model import Environment, Finding
from tracepipe.observing.listing import Listing
from tracepipe.observing.members import Member
from tracepipe.observing.recording import Recording
from tracepipe.pairing.lists import PairedLog
from tracepipe.traces.trace import NO_METADATA, merged_environment
from tracepipe.verdicts import file_findings


class ThreadTimes(Struct, frozen=True):
    """What threads that ran beside the benchmark launched in one round."""

    counted_ns: int
    left_out_ns: int


class Profile(Struct, frozen=True):
    stem: str
    rank: int | None
    label: str
    marks: str | None
    at_flushes: bool
    world_size: int | None
    is_whole_trace: bool
    environment: Environment
    manifest: Manifest | None
    findings: list[Finding]
    advice: str
    """What the reader advises about a lost record, if its format needs advice of its own."""
    other_threads: dict[int, ThreadTimes]
    """By the round's index."""

    @property
    def bundled_ignore(self) -> tuple[str, ...]:
        return self.manifest.selection.ignore if self.manifest and self.manifest.selection else ()


class Subject(Struct, frozen=True):
    """One benchmark on one rank, read and paired with its log, and ready to be judged."""

    profile: Profile
    recording: Recording
    log: PairedLog | None
    listing: Listing | None = None


def profile_of(member: Member) -> Profile:
    manifest = member.series.manifest
    metadata = next(
        (each.trace.metadata for each in member.files if each.trace.metadata is not NO_METADATA), NO_METADATA
    )
    environment = merged_environment(metadata.environment, manifest.environment) if manifest else metadata.environment
    findings = list(file_findings.calls_set_aside(member))
    if member.is_first:
        findings += [*file_findings.unfinished_findings(member), *file_findings.outside_findings(member)]
        findings += file_findings.earlier_run_findings(member)
    noted = {each.message: structs.replace(each) for read in member.files for each in read.trace.notes.findings}
    findings = [*file_findings.damage_findings(member), *findings, *noted.values()]
    only = member.files[0] if len(member.rounds) == 1 else None
    is_whole_trace = (
        only is not None
        and only.content.pieces is None
        and not (member.has_file_numbers and only.file.number is not None)
    )
    cuts = [each.content.pieces for each in member.files if each.content.pieces]
    marks, at_flushes = next((each.family for each in cuts if each.family), None), any(each.at_flushes for each in cuts)
    world_size = (manifest and manifest.world_size) or metadata.world_size
    return Profile(
        stem=member.stem,
        rank=member.rank,
        label=member.label,
        marks=marks,
        at_flushes=at_flushes,
        world_size=world_size,
        is_whole_trace=is_whole_trace,
        environment=environment,
        manifest=manifest,
        findings=findings,
        advice=member.files[0].trace.notes.advice if member.files else "",
        other_threads={
            index: ThreadTimes(own.counted_thread_ns // len(own.rounds), own.left_out_thread_ns // len(own.rounds))
            for index, read in enumerate(member.origins)
            if (own := read.content).counted_thread_ns or own.left_out_thread_ns
        },
    )
