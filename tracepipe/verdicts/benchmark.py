"""One benchmark's entry in the report, and its findings."""

from typing import get_args

from tracepipe.matching.differences import Differences
from tracepipe.matching.idle import find_unexplained_time
from tracepipe.metrics import set_times
from tracepipe.model import Benchmark, Cut, Doubt, Finding, Round, Status, Witness
from tracepipe.options import Ignored, Metric
from tracepipe.verdicts import extra_findings, time_findings
from tracepipe.verdicts.excerpt import excerpt_of
from tracepipe.verdicts.file_facts import FileFacts
from tracepipe.verdicts.kinds import kinds_of_work, repeats_in_each_round
from tracepipe.verdicts.launch_findings import launch_findings, time_as_recorded
from tracepipe.verdicts.log_findings import log_set_aside
from tracepipe.verdicts.rounds import FaultyRound, unchecked_events

_WITNESSES: tuple[Witness, ...] = get_args(Witness)


def describe(
    file_facts: FileFacts,
    found: Differences,
    faulty: list[FaultyRound],
    rounds: list[Round],
    metric: Metric,
    ignored: Ignored,
) -> tuple[Benchmark, list[Finding]]:
    """Returns a benchmark's entry in the report and its findings. Its name and kernels are filled in later."""
    recording, manifest = found.case.recording, file_facts.manifest
    # The file may have been cut at flushes because of another benchmark in it, which has a different label.
    at_flushes = file_facts.at_flushes and bool(recording.set_apart)
    is_cut = file_facts.marks is not None or at_flushes
    benchmark = Benchmark(
        name="",
        rank=file_facts.rank,
        status="unchecked",
        witnesses=[],
        metric=metric,
        time_ns=None,
        kinds=kinds_of_work(recording, rounds, ignored),
        repeats=repeats_in_each_round(recording, rounds),
        cut=Cut(file_facts.marks, at_flushes, recording.set_apart) if is_cut else None,
        launches=max((each.events + each.missing for each in rounds), default=0),
        whole_trace=file_facts.is_whole_trace,
        world_size=file_facts.world_size,
        environment=file_facts.environment,
        rounds=rounds,
        kernels=[],
        excerpt=excerpt_of(recording, found.case.log, faulty, rounds) if faulty else None,
    )
    set_times(benchmark)
    _note_what_was_checked(found, benchmark)
    findings = _findings_of_rounds(file_facts, found, faulty, benchmark, ignored)
    doubts, benchmark.doubt = _doubts(file_facts, found, faulty, benchmark, findings, ignored)
    findings += [*doubts, *log_set_aside(found.case), *file_facts.findings]

    carried = manifest.selection.carried if manifest and manifest.selection else ()
    benchmark.witnesses = _witnesses(found, benchmark, findings)
    benchmark.status = _status([*findings, *(each for each in carried if each.benchmark)], benchmark)
    if manifest:
        benchmark.params, benchmark.precision = manifest.params, manifest.precision
        benchmark.elapsed_ns = manifest.elapsed_ns
        # The manifest's flops and bytes are for a whole recorded call, so they do not apply to a part of one.
        if benchmark.time_ns and not is_cut:
            benchmark.tflops = manifest.flops and manifest.flops / benchmark.time_ns / 1e3
            benchmark.gb_per_s = manifest.io_bytes and manifest.io_bytes / benchmark.time_ns
    return benchmark, findings


def _note_what_was_checked(found: Differences, benchmark: Benchmark) -> None:
    for round_ in benchmark.rounds if found.case.log is None else ():
        round_.listed_ns = None
    # A round that is the only one of its kind had nothing to be compared with. That does not apply if launches are
    # missing, because the complete round was then compared with the faulty ones.
    alone = set() if found.missing else {kind.rounds[0] for kind in benchmark.kinds if len(kind.rounds) == 1}
    for observation in found.case.recording.observations:
        if (round_ := benchmark.rounds[observation.rounds[0]]).number in alone:
            round_.unchecked = unchecked_events(found, observation)


def _findings_of_rounds(
    file_facts: FileFacts, found: Differences, faulty: list[FaultyRound], benchmark: Benchmark, ignored: Ignored
) -> list[Finding]:
    """Returns the findings about the rounds' launches and timestamps.

    A round that lost all of its launches is reported once, as either `missing` or `empty`.
    """
    observations, rounds = found.case.recording.observations, benchmark.rounds
    has_work = not all(each.is_empty for each in observations)
    lossy = [each for each in faulty if not each.observation.is_empty or (has_work and each.observation.has_calls)]
    findings = list(launch_findings(found, lossy, benchmark, file_facts)) if lossy else []
    if empty := {index for each in observations if each.is_empty for index in each.rounds} - {e.round for e in lossy}:
        findings.append(time_findings.empty_finding([rounds[index] for index in sorted(empty)], found, file_facts))
    findings += time_findings.timestamp_findings(found, rounds)
    if found.case.log and not found.case.log.is_foreign:
        findings += extra_findings.unlisted_findings(found, rounds)
    if found.early:
        findings += extra_findings.early_findings(found, benchmark, ignored)
    return findings


def _doubts(
    file_facts: FileFacts,
    found: Differences,
    faulty: list[FaultyRound],
    benchmark: Benchmark,
    findings: list[Finding],
    ignored: Ignored,
) -> tuple[list[Finding], Doubt | None]:
    """Returns the findings about rounds that look complete but whose time may still be wrong.

    The second value is the lowest and highest time that the benchmark could have, given everything that is in doubt.
    """
    rounds, time_ns = benchmark.rounds, benchmark.time_ns
    doubts, readings = [], [time_ns]
    if any(each.in_doubt for each in findings):
        readings += [
            time_as_recorded(faulty, benchmark),
            extra_findings.time_without_early_events(found, benchmark, ignored),
        ]
    if time_ns is not None and (unexplained := find_unexplained_time(found.case, found.idle, rounds)):
        doubts.append(time_findings.unexplained_finding(unexplained, rounds, time_ns))
        readings.append(time_ns + unexplained.idle_ns)
    if file_facts.other_threads:
        finding, other_readings = extra_findings.other_thread_finding(file_facts.other_threads, benchmark)
        doubts.append(finding)
        readings += other_readings
    if exposed := [rounds[index] for index in sorted(found.exposed) if rounds[index].complete]:
        doubts.append(time_findings.exposed_finding(exposed, time_ns))
    is_unbounded = bool(exposed) or any(each.in_doubt for each in file_facts.findings)
    if len(readings) == 1 and not is_unbounded:
        return [], None
    known = [each for each in readings if each is not None]
    return doubts, Doubt(min(known, default=None), None if is_unbounded or time_ns is None else max(known))


def _witnesses(found: Differences, benchmark: Benchmark, findings: list[Finding]) -> list[Witness]:
    """Returns the sources of evidence that were available for checking this benchmark."""
    case, observations = found.case, found.case.recording.observations
    cited = {witness for each in findings if each.kind != "set_aside" for witness in each.witnesses}
    has_peers = any(len(kind.rounds) > 1 for kind in benchmark.kinds) or any(each.compared_rounds for each in findings)
    present: dict[Witness, object] = {
        "log": case.log and case.log.lists,
        "launch_calls": any(each.has_calls for each in observations),
        "operators": len({each.operators for each in observations}) > 1,
        "graph_ids": any(each.replays and any(launch.graph for launch in each.tally) for each in observations),
        "rounds": has_peers or any(len(each.rounds) > 1 and not each.is_empty for each in observations),
    }
    return [each for each in _WITNESSES if each in cited or present.get(each)]


def _status(findings: list[Finding], benchmark: Benchmark) -> Status:
    if any(each.severity == "error" for each in findings):
        return "faulty"
    if any(each.in_doubt for each in findings):
        return "doubtful"
    if len(benchmark.kinds) > 1:
        return "varied"
    is_checked = any(each.unchecked < each.events for each in benchmark.rounds)
    return "sound" if benchmark.witnesses and is_checked else "unchecked"
