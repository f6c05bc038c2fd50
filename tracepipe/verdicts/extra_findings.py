"""Findings about work beside the benchmark's own: unlisted kernels, spill-over and other threads' launches."""

from collections.abc import Iterator

from tracepipe.matching.decision import Outcome
from tracepipe.matching.differences import Differences
from tracepipe.model import Benchmark, Finding, Round, median
from tracepipe.names import listed_names
from tracepipe.options import Ignored
from tracepipe.prose import counted, duration
from tracepipe.verdicts import advice
from tracepipe.verdicts.file_facts import ThreadTimes
from tracepipe.verdicts.findings import by_rounds_met, finding

_TO_SETTLE = "To settle it, synchronise before the profiler starts, or save the executor's log beside the traces."


def unlisted_findings(found: Differences, rounds: list[Round]) -> Iterator[Finding]:
    """Yields a warning if kernels ran that the log does not list."""
    met = [(name, index) for each, names in found.unlisted.items() for name in names for index in each.rounds]
    if kernels := by_rounds_met(met):
        affected = [rounds[index] for index in sorted({index for _, index in met})]
        beyond = median([each.device_ns - (each.listed_ns or 0) for each in affected])
        effect = f" It adds {duration(beyond)} to such a round." if beyond else ""
        facts = f"{listed_names(kernels)} also ran, but the log does not list that work.{effect}"
        yield finding("extra", "warning", affected, facts, advice.UNLISTED, cause="unlisted", kernels=kernels)


def early_findings(found: Differences, benchmark: Benchmark, ignored: Ignored) -> Iterator[Finding]:
    """Yields the warnings about events that were launched before a trace's first recorded call."""
    rounds = benchmark.rounds
    for outcome in (Outcome.PROVEN, Outcome.IN_DOUBT):
        rulings = {each: ruling for each, ruling in found.early.items() if ruling.outcome is outcome}
        met = [
            (launch.name, index)
            for each in rulings
            for launch in dict.fromkeys(each.early)
            if not ignored(launch.name)
            for index in each.rounds
        ]
        if not (kernels := by_rounds_met(met)):
            continue
        affected = [rounds[index] for index in sorted({index for _, index in met})]
        most = max(len(each.early) for each in rulings)
        events, was = f"{counted(most, 'event')} ({listed_names(kernels, 2)})", "was" if most == 1 else "were"
        if outcome is Outcome.PROVEN:
            facts = (
                f"{events} ran during the recording but {was} launched before it, likely by the warm-up. The time "
                f"leaves that out; torch's own table would say {duration(affected[0].recorded_ns)} instead of "
                f"{duration(affected[0].device_ns)}."
            )
        else:
            facts = f"{events} {was} launched before the first recorded call."
            if (without := time_without_early_events(found, benchmark, ignored)) is not None:
                facts += (
                    f" If the benchmark did that through an API that is not recorded, the time is "
                    f"{duration(benchmark.time_ns)}, as shown. If it was the warm-up, the time is {duration(without)}."
                )
        yield finding(
            "extra",
            "warning",
            affected,
            facts,
            advice.SPILLOVER if outcome is Outcome.PROVEN else _TO_SETTLE,
            cause="spillover",
            kernels=kernels,
            in_doubt=outcome is Outcome.IN_DOUBT,
            evidence=[each for ruling in rulings.values() for each in ruling.evidence],
            all_rounds=rounds,
        )


def time_without_early_events(found: Differences, benchmark: Benchmark, ignored: Ignored) -> int | None:
    """Returns the time that the benchmark would have if the early events in doubt were left out as spill-over."""
    recording, early = found.case.recording, {}
    for each, ruling in found.early.items():
        timed = [at for at, launch in enumerate(each.early) if not ignored(launch.name)]
        for index in each.rounds if ruling.outcome is Outcome.IN_DOUBT else ():
            early[index] = -int(recording.events.duration[recording.bounds[index] :][timed].sum())
    return _time_with(early, benchmark)


def _time_with(changes: dict[int, int], benchmark: Benchmark) -> int | None:
    """Returns the time that the benchmark would have if `changes`, by round index, were added to its rounds."""
    times = {at: each.time(benchmark.metric) for at, each in enumerate(benchmark.rounds) if each.complete}
    return median([max(0, time + changes.get(at, 0)) for at, time in times.items()])


def other_thread_finding(threads: dict[int, ThreadTimes], benchmark: Benchmark) -> tuple[Finding, list[int | None]]:
    """Returns the warning about other threads, and the times that result if their work was treated wrongly."""
    facts, readings = ["a thread that was running before the round began launched work."], []
    for changes, treatment, otherwise in (
        ({at: -each.counted_ns for at, each in threads.items()}, "recurs in every round, and is counted", "unrelated"),
        ({at: each.left_out_ns for at, each in threads.items()}, "comes and goes, and is left out", "the benchmark's"),
    ):
        if amount := median([abs(each) for each in changes.values() if each]):
            readings.append(_time_with(changes, benchmark))
            facts.append(f"About {duration(amount)} of it {treatment}.")
            facts += [f"If that is {otherwise}, the time is about {duration(readings[-1])}."] * bool(readings[-1])
    affected = [benchmark.rounds[index] for index in threads]
    return finding("other_thread", "warning", affected, " ".join(facts), advice.OTHER_THREAD, in_doubt=True), readings
