"""The words that every report of an analysis shares."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import structs

from tracepipe.model import SEVERITIES, Benchmark, Finding, Report, Severity, Status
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
    """The ranks of each benchmark."""
    groups = defaultdict(list)
    for each in benchmarks:
        groups[each.name].append(each)
    return list(groups.values())


def faults_first(report: Report) -> tuple[list[list[Benchmark]], list[list[Benchmark]]]:
    """The ranks of the benchmarks that need a look, errors first, and of those that do not."""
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


def finding_items(findings: Iterable[Finding], side: str = "") -> Iterator[Item]:
    """Where several findings share their cause and remedy, the first gives it for all."""
    findings = list(findings)
    sharing, told = Counter(each.advice for each in findings), set()
    for each in findings:
        text, others = each.message, sharing[each.advice] - 1
        if each.advice in told:
            text = text.removesuffix(each.advice).rstrip()
        elif each.advice and others:
            text += f" The same goes for {counted(others, 'more finding')} below."
            told.add(each.advice)
        title = each.kind + (f" ({each.cause})" if each.cause else "") + ", in doubt," * each.in_doubt
        place = " ".join(filter(None, [side, each.benchmark and label(each.benchmark, each.rank)]))
        yield Item(each.severity, SEVERITY_TONES[each.severity], title + f" in {place}" * bool(place), text)


def basis(benchmark: Benchmark) -> str:
    """What the time rests on."""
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
    """What else there is to say of a benchmark's time."""
    facts = [doubt(benchmark)] if benchmark.doubt else []
    if benchmark.estimate_ns is not None:
        facts.append(f"an estimate is {duration(benchmark.estimate_ns)}")
    if (published := benchmark.published_ns) is not None:
        error = published / benchmark.time_ns - 1 if benchmark.time_ns else 0
        gap = f", {percent(error)} {'more' if error > 0 else 'less'}" if abs(error) >= 0.005 else ""
        facts.append(f"pytest-benchmark published {duration(published)}{gap}")
    for rate, unit in ((benchmark.tflops, "TFLOP/s"), (benchmark.gb_per_s, "GB/s")):
        facts += [f"{rate:,.{1 if rate >= 1 else 4}f} {unit}"] if rate else []
    if benchmark.status != "unchecked" and (unchecked := sum(each.unchecked for each in benchmark.rounds)):
        facts.append(f"nothing vouches for {unchecked:,} of {sum(each.events for each in benchmark.rounds):,} events")
    return "; ".join(facts)


def versions(benchmarks: Iterable[Benchmark]) -> str:
    """The GPU and the versions, for each kind of machine."""
    machines = [
        ", ".join(f"{_VERSIONS[key]} {value}" for key, value in structs.asdict(environment).items() if value)
        for environment in dict.fromkeys(each.environment for each in benchmarks)
    ]
    return "; ".join(list(filter(None, machines))[:4])


def command(report: Report) -> str:
    """The command that made the report, as run from the folder that holds its inputs."""
    options = report.options
    flags = [
        *(("--log", log) for log in options.logs),
        ("--expect", options.expect),
        ("--log-pattern", options.log_pattern),
        ("--round-marker", options.round_marker),
        *(("--ignore", pattern) for pattern in options.ignore),
    ]
    paths = ["./" * path.startswith("-") + path for path in report.inputs]
    return shlex.join(["tracepipe", "analyze", *paths, *(word for f, value in flags if value for word in (f, value))])
