"""Computes a benchmark's times from its rounds and its metric."""

from msgspec import structs

from tracepipe.model import Benchmark, Doubt, Kernel, Round, median
from tracepipe.names import is_fill
from tracepipe.options import Metric


def estimate(round_: Round, metric: Metric) -> int | None:
    """Estimates the round's time without its faults. Missing kernels are assumed to overlap as much as the rest."""
    corrected = round_.corrected_ns
    if corrected is None or metric == "sum" or not round_.device_ns:
        return corrected
    busy = round(corrected * round_.busy_ns / round_.device_ns)
    if metric == "busy":
        return busy
    # A kernel that was lost between two recorded ones lies inside the span, so only a loss at either end adds to it.
    places = {each.position for each in round_.differences}
    is_at_an_edge = not places.isdisjoint((0, round_.events + round_.missing - 1))
    return round_.span_ns + (busy - round_.busy_ns) * is_at_an_edge


def recurring_fills(benchmark: Benchmark) -> list[Kernel]:
    """Returns the integer fills that count towards the time and run at least three times a round, as flushes do."""
    return [each for each in benchmark.kernels if each.count >= 3 * len(each.round_ns) and is_fill(each.name)]


def set_times(benchmark: Benchmark) -> None:
    """Fills in the benchmark's time fields, and those of its kinds of work, from its rounds."""
    times = {each.number: each.time(benchmark.metric) for each in benchmark.complete_rounds}
    benchmark.time_ns = median(list(times.values()))
    benchmark.mean_ns = round(sum(times.values()) / len(times)) if times else None
    estimates = [] if times else [estimate(each, benchmark.metric) for each in benchmark.rounds]
    benchmark.estimate_ns = median([each for each in estimates if each is not None])
    benchmark.kinds = [
        structs.replace(kind, time_ns=median([times[number] for number in kind.rounds]) or 0)
        for kind in benchmark.kinds
    ]
    benchmark.repeat_ns = (
        round(benchmark.time_ns / benchmark.repeats) if benchmark.repeats and benchmark.time_ns else None
    )


def retimed(benchmark: Benchmark, metric: Metric, rounds: list[Round] | None = None) -> Benchmark:
    """Returns the benchmark timed in another metric, or from other rounds. Its range of doubt shifts with its time."""
    if metric == benchmark.metric and rounds is None:
        return benchmark
    rounds = benchmark.rounds if rounds is None else rounds
    numbers = {each.number for each in rounds}
    kinds = [kind for kind in benchmark.kinds if kind.rounds[0] in numbers]
    copy = structs.replace(benchmark, metric=metric, rounds=rounds, kinds=kinds)
    set_times(copy)
    if doubt := benchmark.doubt:
        change = (copy.time_ns or 0) - (benchmark.time_ns or 0)
        copy.doubt = Doubt(
            *(None if each is None else max(0, each + change) for each in (doubt.least_ns, doubt.most_ns))
        )
    return copy
