"""One benchmark's entry in the report, and its findings."""

from tracepipe.matching.match import Match
from tracepipe.model import Benchmark, Finding, Round, Status, median
from tracepipe.options import Ignored
from tracepipe.traces.metadata import NO_METADATA, merged_environment
from tracepipe.traces.table import Rows
from tracepipe.verdicts import file_findings
from tracepipe.verdicts.faults import apply_match
from tracepipe.verdicts.launch_findings import launch_findings
from tracepipe.verdicts.members import Member


def judge(
    member: Member,
    match: Match,
    rounds: list[Round],
    first_rows: list[int],
    events: Rows,
    broken: list[tuple[int, str, bool]],
    ignored: Ignored,
) -> tuple[Benchmark, list[Finding]]:
    """`broken` lists the impossibly timed events. The name and the kernels are filled in later."""
    manifest = member.series.manifest
    damaged = any(read.trace.damage for read in member.files)
    spoiled = [index for index, read in enumerate(member.origins) if read.trace.spoiled] if damaged else []
    for index in spoiled + [index for index, _, _ in broken]:
        rounds[index].complete, rounds[index].corrected_ns = False, None
    for round_ in rounds if match.listed is None else ():
        round_.listed_ns = None
    faults = apply_match(match, rounds, first_rows, events, ignored)

    metadata = next(
        (read.trace.metadata for read in member.files if read.trace.metadata is not NO_METADATA), NO_METADATA
    )
    environment = merged_environment(metadata.environment, manifest.environment) if manifest else metadata.environment
    findings = [
        *launch_findings(match, faults.occurrences, rounds, environment, ignored),
        *file_findings.empty_findings(member, match),
        *file_findings.timestamp_findings(broken, rounds),
        *(file_findings.damage_findings(member) if damaged else ()),
        *file_findings.unfinished_findings(member),
        *file_findings.outside_findings(member),
        *(each for each in member.series.carried if each.benchmark is not None),
    ]

    times = [round_.device_ns for round_ in rounds if round_.complete]
    benchmark = Benchmark(
        name="",
        rank=member.rank,
        status=_status(match, rounds, len(times), findings),
        witnesses=match.witnesses,
        time_ns=median(times),
        estimate_ns=None if times else median([each.corrected_ns for each in rounds if each.corrected_ns is not None]),
        launches=max((len(shape.entries) for shape in match.shapes), default=0),
        whole_trace=len(rounds) == 1
        and member.files[0].content.numbers is None
        and member.files[0].file.number is None,
        world_size=metadata.world_size,
        params=manifest.params if manifest else {},
        environment=environment,
        rounds=rounds,
        kernels=[],
        excerpt=faults.excerpt,
    )
    if manifest:
        benchmark.world_size = manifest.world_size or benchmark.world_size
        benchmark.precision = manifest.precision
        if benchmark.time_ns:
            benchmark.tflops = manifest.flops and manifest.flops / benchmark.time_ns / 1e3
            benchmark.gb_per_s = manifest.io_bytes and manifest.io_bytes / benchmark.time_ns
    return benchmark, findings


def _status(match: Match, rounds: list[Round], complete: int, findings: list[Finding]) -> Status:
    if complete < len(rounds) or any(finding.severity == "error" for finding in findings):
        return "faulty"
    if match.is_varied:
        return "varied"
    return "sound" if match.witnesses and any(each.unchecked < each.events for each in rounds) else "unchecked"
