"""The facts about a benchmark that come from its files, and do not depend on how its rounds are judged."""

from msgspec import Struct, structs

from tracepipe.manifest import Manifest
from tracepipe.model import Environment, Finding
from tracepipe.observing.listing import Listing
from tracepipe.observing.recording import Recording
from tracepipe.observing.round_sets import RoundSet
from tracepipe.pairing.lists import PairedLog
from tracepipe.traces.trace import NO_METADATA, merged_environment
from tracepipe.verdicts import file_findings


class ThreadTimes(Struct, frozen=True):
    """The device time that other threads launched in one round: the part that is counted, and the rest."""

    counted_ns: int
    left_out_ns: int


class FileFacts(Struct, frozen=True):
    """The facts about one benchmark on one rank that are known before it is judged."""

    stem: str
    """The part of the benchmark's name that comes from its file names."""
    rank: int | None
    label: str
    """The part of its name that comes from its marked ranges, or ""."""
    marks: str | None
    """The kind of marked range at which its files were cut into rounds, such as `ProfilerStep#N`, or None."""
    at_flushes: bool
    """Whether one of its files was cut into rounds at L2 flushes."""
    world_size: int | None
    is_whole_trace: bool
    """Whether its only round is a whole file that has no round number."""
    environment: Environment
    manifest: Manifest | None
    findings: list[Finding]
    """The findings about the files themselves, such as damage."""
    advice: str
    """The advice for a lost record, if the trace's format has advice of its own."""
    other_threads: dict[int, ThreadTimes]
    """What other threads launched, by the round's index."""

    @property
    def bundled_ignore(self) -> tuple[str, ...]:
        """The `--ignore` patterns that were stored with this benchmark, if it comes from a bundle."""
        return self.manifest.selection.ignore if self.manifest and self.manifest.selection else ()


class Subject(Struct, frozen=True):
    """One benchmark on one rank, read and paired with its log, and ready to be judged."""

    file_facts: FileFacts
    recording: Recording
    log: PairedLog | None
    listing: Listing | None = None


def file_facts_of(round_set: RoundSet) -> FileFacts:
    manifest = round_set.series.manifest
    metadata = next(
        (each.trace.metadata for each in round_set.files if each.trace.metadata is not NO_METADATA), NO_METADATA
    )
    environment = merged_environment(metadata.environment, manifest.environment) if manifest else metadata.environment
    findings = list(file_findings.calls_set_aside(round_set))
    if round_set.is_first:
        findings += [*file_findings.unfinished_findings(round_set), *file_findings.outside_findings(round_set)]
        findings += file_findings.earlier_run_findings(round_set)
    noted = {each.message: structs.replace(each) for read in round_set.files for each in read.trace.notes.findings}
    findings = [*file_findings.damage_findings(round_set), *findings, *noted.values()]
    only = round_set.files[0] if len(round_set.rounds) == 1 else None
    is_whole_trace = (
        only is not None
        and only.content.pieces is None
        and not (round_set.has_file_numbers and only.file.number is not None)
    )
    cuts = [each.content.pieces for each in round_set.files if each.content.pieces]
    marks = next((each.mark_kind for each in cuts if each.mark_kind), None)
    at_flushes = any(each.at_flushes for each in cuts)
    world_size = (manifest and manifest.world_size) or metadata.world_size
    return FileFacts(
        stem=round_set.stem,
        rank=round_set.rank,
        label=round_set.label,
        marks=marks,
        at_flushes=at_flushes,
        world_size=world_size,
        is_whole_trace=is_whole_trace,
        environment=environment,
        manifest=manifest,
        findings=findings,
        advice=round_set.files[0].trace.notes.advice if round_set.files else "",
        other_threads={
            index: ThreadTimes(own.counted_thread_ns // len(own.rounds), own.left_out_thread_ns // len(own.rounds))
            for index, read in enumerate(round_set.origins)
            if (own := read.content).counted_thread_ns or own.left_out_thread_ns
        },
    )
