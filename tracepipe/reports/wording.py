"""The wording that all reports of an analysis share."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import structs

from tracepipe.metrics import recurring_fills
from tracepipe.model import SEVERITIES, TIMING_OVERHEAD_NS, Benchmark, Environment, Finding, Report, Severity, Status
from tracepipe.names import kernel_label, listed_names
from tracepipe.prose import counted, duration, listed, percent
from tracepipe.reports.document import Headline, Item, Tone

STATUS_TONES: dict[Status, Tone] = {
    "faulty": "bad",
    "doubtful": "warn",
    "unchecked": "warn",
    "varied": "plain",
    "sound": "good",
}
SEVERITY_TONES: dict[Severity, Tone] = {"error": "bad", "warning": "warn", "info": "plain"}
_NEEDING_A_LOOK = ("faulty", "doubtful", "unchecked")
SPREAD_RATIO = 1.2
"""Steady rounds differ by a few percent, so a slowest round this many times the fastest is worth a remark."""
OVERLAP_RATIO = 1.05
_MOST_SETUPS = 4
_USUAL_MARKS = ("round N", "ProfilerStep#N", "--round-marker")
_VERSIONS = {"gpu": "GPU", "cuda": "CUDA", "driver": "driver", "cupti": "CUPTI", "hip": "HIP", "torch": "torch"}


def verdict(report: Report) -> Headline:
    worst = [min((each.status for each in ranks), key=list(STATUS_TONES).index) for ranks in by_name(report.benchmarks)]
    statuses, severities = Counter(worst), Counter(finding.severity for finding in report.finding_list)
    if len(statuses) == 1:
        facts = counted(len(worst), f"{worst[0]} benchmark")
    else:
        parts = [f"{statuses[status]:,} {status}" for status in STATUS_TONES if statuses[status]]
        facts = f"{counted(len(worst), 'benchmark')}, {listed(parts, 4)}"
    alarms = [counted(severities[each], each) for each in SEVERITIES[:2] if severities[each]]
    if alarms:
        return headline(report.severity, f"{facts}; {listed(alarms)}.")
    if statuses["unchecked"]:
        return Headline(
            "UNCHECKED", "warn", f"{facts}. Without a log, launch calls or more rounds, a loss cannot show."
        )
    return headline(None, f"{facts}; no missing or extra kernel found.")


def headline(severity: Severity | None, text: str) -> Headline:
    if severity == "error":
        return Headline("FAIL", "bad", text)
    return Headline("WARN", "warn", text) if severity == "warning" else Headline("PASS", "good", text)


def by_name(benchmarks: Iterable[Benchmark]) -> list[list[Benchmark]]:
    """Groups the benchmarks by name, so that each group holds the ranks of one benchmark."""
    groups = defaultdict(list)
    for each in benchmarks:
        groups[each.name].append(each)
    return list(groups.values())


def faults_first(report: Report) -> tuple[list[list[Benchmark]], list[list[Benchmark]]]:
    """The benchmarks that need attention, errors first, and all the others. Each is a list of its ranks."""
    urgency: dict[str | None, Severity] = {
        each.name: "info" for each in report.benchmarks if each.status in _NEEDING_A_LOOK
    }
    urgency |= {each.benchmark: each.severity for each in reversed(report.finding_list) if each.severity != "info"}
    groups = by_name(report.benchmarks)
    troubled = [ranks for ranks in groups if ranks[0].name in urgency]
    troubled.sort(key=lambda ranks: SEVERITIES.index(urgency[ranks[0].name]))
    return troubled, [ranks for ranks in groups if ranks[0].name not in urgency]


def label(name: str, rank: int | None) -> str:
    return name if rank is None else f"{name}, rank {rank}"


def launch_label(kernel: str | None) -> str:
    """A lost launch has no kernel name if neither a log nor another round gives one."""
    return kernel_label(kernel) if kernel else "(no name)"


def finding_kind(finding: Finding) -> str:
    """Such as `missing (unrecorded)`."""
    return finding.kind + (f" ({finding.cause})" if finding.cause else "")


def finding_items(findings: Iterable[Finding], side: str = "") -> Iterator[Item]:
    """The findings as a report lists them. Advice that several share is given only with the first."""
    findings = list(findings)
    sharing, told = Counter(each.advice for each in findings), set()
    for each in findings:
        text, others = each.message, sharing[each.advice] - 1
        if each.advice in told:
            text = text.removesuffix(each.advice).rstrip()
        elif each.advice and others:
            text += f" The same goes for {counted(others, 'more finding')} below."
            told.add(each.advice)
        title = finding_kind(each) + ", in doubt," * each.in_doubt
        place = " ".join(filter(None, [side, each.benchmark and label(each.benchmark, each.rank)]))
        yield Item(each.severity, SEVERITY_TONES[each.severity], title + f" in {place}" * bool(place), text)


def basis(benchmark: Benchmark) -> str:
    """How many rounds the time was taken from, such as `9 of 10 rounds`."""
    if benchmark.whole_trace and benchmark.time_ns is not None:
        return "whole trace"
    return f"{len(benchmark.complete_rounds):,} of {counted(len(benchmark.rounds), 'round')}"


def witnesses(benchmark: Benchmark) -> str:
    return ", ".join(each.removeprefix("launch_").replace("_", " ") for each in benchmark.witnesses) or "nothing"


def doubt(benchmark: Benchmark) -> str:
    """The range of a time that is in doubt."""
    assert benchmark.doubt is not None
    least, most = benchmark.doubt.least_ns, benchmark.doubt.most_ns
    if most is None:
        return "the time is in doubt" + f": it is at least {duration(least)}" * (least is not None)
    if duration(least) == duration(most):
        return "some rounds are in doubt, which would not change the time"
    return f"the time is in doubt: it lies between {duration(least)} and {duration(most)}"


def remarks(benchmark: Benchmark) -> str:
    """The notes that a report prints under a benchmark's time."""
    facts = [doubt(benchmark)] if benchmark.doubt else []
    facts += ["ignored: " + _timed_names(benchmark.ignored)] if benchmark.ignored else []
    facts += [*_cut(benchmark), *_variation(benchmark), *_other_metrics(benchmark)]
    if benchmark.estimate_ns is not None:
        facts.append(f"an estimate is {duration(benchmark.estimate_ns)}")
    if (published := benchmark.published_ns) is not None:
        total = benchmark.median_in("sum")  # harnesses add up their kernels
        error = published / total - 1 if total else 0
        gap = f", {percent(error)} {'more' if error > 0 else 'less'}" if abs(error) >= 0.005 else ""
        gap += f" than the sum of {duration(total)}" if gap and duration(total) != duration(benchmark.time_ns) else ""
        facts.append(f"pytest-benchmark published {duration(published)}{gap}")
    for rate, unit in ((benchmark.tflops, "TFLOP/s"), (benchmark.gb_per_s, "GB/s")):
        facts += [f"{rate:,.{1 if rate >= 1 else 4}f} {unit}"] if rate else []
    if benchmark.status != "unchecked" and (unchecked := sum(each.unchecked for each in benchmark.rounds)):
        facts.append(f"nothing vouches for {unchecked:,} of {sum(each.events for each in benchmark.rounds):,} events")
    return "; ".join(facts)


def _timed_names(times: dict[str, int]) -> str:
    return listed([f"{kernel_label(name)} ({duration(time)})" for name, time in times.items()])


def _cut(benchmark: Benchmark) -> Iterator[str]:
    """Remarks on how the trace was split into rounds, unless that was at the usual numbered markers."""
    if cut := benchmark.cut:
        if cut.at_flushes:
            yield "cut into calls at the L2 flush"
        elif cut.marks and cut.marks not in _USUAL_MARKS:
            yield f"the rounds are {cut.marks}"
        if cut.set_apart:
            yield "set apart: " + _timed_names(cut.set_apart)
    if fills := [each.name for each in recurring_fills(benchmark) if each.share > 0.5]:
        yield f"most of the time is {listed_names(fills)}: if that is an L2 flush, --ignore leaves it out"
    if benchmark.repeats and benchmark.repeat_ns:
        yield f"a round is the same launches {benchmark.repeats:,} times over, at {duration(benchmark.repeat_ns)} each"


def _variation(benchmark: Benchmark) -> Iterator[str]:
    times = benchmark.round_times()
    if len(benchmark.kinds) > 1 or (times and max(times) > SPREAD_RATIO * min(times)):
        spread = f"{duration(min(times))} to {duration(max(times))}"
        yield f"rounds take {spread}, and {duration(benchmark.mean_ns)} on average"


def _other_metrics(benchmark: Benchmark) -> Iterator[str]:
    busy, total, span = (benchmark.median_in(metric) or 0 for metric in ("busy", "sum", "span"))
    # Profiling slows the host and stretches the span, so a time without it shows better how idle the device is.
    is_idle = 0 < 2 * busy < (benchmark.elapsed_ns - TIMING_OVERHEAD_NS if benchmark.elapsed_ns else span)
    if reasons := ["kernels overlap"] * (total > OVERLAP_RATIO * busy) + ["the device is mostly idle"] * is_idle:
        yield f"{' and '.join(reasons)} (busy {duration(busy)}, sum {duration(total)}, span {duration(span)})"
    if benchmark.elapsed_ns:
        yield f"a call takes {duration(benchmark.elapsed_ns)} without the profiler"


def kind_rows(benchmark: Benchmark, most: int) -> list[tuple[str, str, str]]:
    """The title, time and rounds of each kind of work, if there are several. The rarest share one row."""
    kinds, rows = benchmark.kinds, []
    titles = Counter(kind.title for kind in kinds)
    for kind in kinds[:most] if len(kinds) > 1 else ():
        title = kind.title if titles[kind.title] == 1 else f"{kind.title}, as in round {kind.rounds[0]}"
        rows.append((title, duration(kind.time_ns), counted(len(kind.rounds), "round")))
    if rest := kinds[most:]:
        rows.append((counted(len(rest), "more kind"), "", counted(sum(len(each.rounds) for each in rest), "round")))
    return rows


def time_title(benchmarks: Iterable[Benchmark]) -> str:
    """The heading of the time column. It names the metric unless that is the default."""
    metric = next((each.metric for each in benchmarks), "busy")
    return "Time" if metric == "busy" else f"Time ({metric})"


def setup(environment: Environment) -> str:
    """Such as `GPU NVIDIA H100, CUDA 13.0`."""
    return ", ".join(f"{_VERSIONS[key]} {value}" for key, value in structs.asdict(environment).items() if value)


def versions(benchmarks: Iterable[Benchmark]) -> str:
    """The GPU and the versions of each different set-up. Of many, the first few and a count of the others."""
    setups = list(filter(None, map(setup, dict.fromkeys(each.environment for each in benchmarks))))
    if rest := setups[_MOST_SETUPS:]:
        setups[_MOST_SETUPS:] = ["and " + counted(len(rest), "more set-up")]
    return "; ".join(setups)


def command(report: Report) -> str:
    """The command that made the report, as run from the folder that holds its inputs."""
    options = report.options
    flags = [
        *(("--log", log) for log in options.logs),
        ("--expect", options.expect),
        ("--log-pattern", options.log_pattern),
        ("--round-marker", options.round_marker),
        *(("--ignore", pattern) for pattern in options.ignore),
        ("--metric", options.metric if options.metric != "busy" else None),
    ]
    paths = ["./" * path.startswith("-") + path for path in report.inputs]
    words = [word for flag, value in flags if value for word in (flag, value)] + ["--whole-files"] * options.whole_files
    return shlex.join(["tracepipe", "analyze", *paths, *words])
