"""The findings about missing and extra launches: the evidence, the effect on the time, the likely cause, what to do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from tracepipe.matching.match import Match
from tracepipe.matching.shapes import GAPS, NODES
from tracepipe.model import Cause, Environment, Fault, Finding, Round, Severity
from tracepipe.names import listed_names, short_names
from tracepipe.options import Ignored
from tracepipe.prose import capitalized, counted, duration, listed, numbered, percent
from tracepipe.traces.table import Origin
from tracepipe.verdicts.faults import Occurrence

# CUPTI's API versions from CUDA 12.6 up to 13.1, where the head-of-session bug was fixed.
_CLOCK_BUG_VERSIONS = range(24, 130100)


def launch_findings(
    match: Match, occurrences: list[Occurrence], rounds: list[Round], environment: Environment, ignored: Ignored
) -> Iterator[Finding]:
    groups: dict[tuple[Fault, Severity], list[Occurrence]] = defaultdict(list)
    for each in occurrences:
        fault, shape = each.entry.fault, each.layout.shape
        # A round with neither events nor calls is `empty`, which says it all.
        if fault is not None and (shape.has_calls or not shape.is_empty):
            is_error = fault == "unrecorded" or each.entry.witness == "log"
            groups[fault, "error" if is_error else "warning"].append(each)
    for (fault, severity), group in groups.items():
        yield _difference_finding(fault, severity, group, match, rounds, environment)
    if match.listed and match.listed.unlisted:
        yield from _unlisted_finding(match, rounds, ignored)
    if any(shape.spilled for shape in match.shapes):
        yield from _spillover_finding(match, rounds, ignored)


def by_rounds_met(met: Iterable[tuple[str, Iterable[int]]]) -> list[str]:
    """Kernels by the number of rounds that they are met in; the earliest first, on a tie."""
    seen: dict[str, set[int]] = defaultdict(set)
    for name, indexes in met:
        seen[name].update(indexes)
    return sorted(filter(None, seen), key=lambda name: (-len(seen[name]), min(seen[name])))


def _difference_finding(
    fault: Fault,
    severity: Severity,
    group: list[Occurrence],
    match: Match,
    rounds: list[Round],
    environment: Environment,
) -> Finding:
    layouts = Counter(each.layout for each in group)
    affected = [rounds[index] for index in sorted(index for layout in layouts for index in layout.shape.rounds)]
    met = {(each.entry.name, each.layout): each.layout.shape.rounds for each in group}
    kernels = by_rounds_met((name, indexes) for (name, _), indexes in met.items())
    lead = next((each for each in group if kernels and each.entry.name == kernels[0]), group[0])

    least, most = min(layouts.values()), max(layouts.values())
    amount = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    launches = sum(n for entry, n in lead.layout.shape.tally.items() if entry.fault != "unexpected")
    if fault == "unexpected":
        claim = f"{amount} unexpected {'launch' if most == 1 else 'launches'}"
    else:
        claim = f"{amount} of {counted(launches, 'launch', 'launches')} {'is' if most == 1 else 'are'} missing"
    shorts = list(short_names(kernels).values())
    place = f"launch {lead.position + 1:,}"
    subject = (
        f": {listed([f'{shorts[0]} ({place})', *shorts[1:]])}"
        if kernels
        else f", from {place} on, and no witness has a name"
    )
    sentences = [
        f"{capitalized(numbered('round', (each.number for each in affected)))}: {claim}{subject}.",
        _evidence(fault, group, match),
        _effect(lead, affected, len(group) == len(layouts) and len(kernels) == 1),
        _cause(fault, group, lead, match, environment),
    ]
    return Finding(
        kind="extra" if fault == "unexpected" else "missing",
        cause=fault,
        severity=severity,
        rounds=[each.number for each in affected],
        kernel=next(iter(kernels), None),
        kernels=kernels,
        message=" ".join(sentences),
    )


def _evidence(fault: Fault, group: list[Occurrence], match: Match) -> str:
    paths = listed([path for each in match.pairing.launch_lists for path in each.paths][:2], 2)
    entries = [each.entry for each in group]
    if fault == "unexpected":
        return (
            f"The log ({paths}) does not list it there."
            if entries[0].witness == "log"
            else "The other rounds do not have it."
        )
    facts = []
    if any(entry.origin in GAPS for entry in entries):
        facts.append("the trace holds its launch call but no device record")
    elif fault == "no_launch":
        facts.append("the trace holds neither its call nor a device record")
    if match.listed and any(entry.key in match.listed.keys for entry in entries):
        facts.append(f"the log ({paths}) lists it")
    if any(entry.origin in NODES for entry in entries):
        facts.append("other replays of the same graph have it")
    elif any(each.entry.witness == "rounds" or each.duration_ns is not None for each in group):
        facts.append("other rounds have it")
    return f"Evidence: {'; '.join(facts)}."


def _effect(lead: Occurrence, affected: list[Round], is_alone: bool) -> str:
    known = [each for each in affected if each.corrected_ns]
    if not known:
        if lead.entry.recorded:
            return f"It takes {duration(lead.duration_ns)}, and those rounds are left out of the time."
        return "No round shows how long it takes, so the recorded time is too low by an unknown amount."
    typical = sorted(known, key=lambda each: each.device_ns)[len(known) // 2]
    assert typical.corrected_ns is not None
    error = typical.device_ns / typical.corrected_ns - 1
    if error == 0:
        return "That does not change the time, but such rounds are left out of it."
    if abs(error) < 0.001:
        size = duration(abs(typical.device_ns - typical.corrected_ns))
        return f"The {duration(typical.device_ns)} recorded is about {size} too {'high' if error > 0 else 'low'}."
    takes = f"It takes about {duration(lead.duration_ns)}, so the" if is_alone and lead.duration_ns else "The"
    return (
        f"{takes} {duration(typical.device_ns)} recorded is {percent(error)} too {'high' if error > 0 else 'low'}; "
        f"the estimate is {duration(typical.corrected_ns)}."
    )


def _cause(fault: Fault, group: list[Occurrence], lead: Occurrence, match: Match, environment: Environment) -> str:
    shape = lead.layout.shape
    if fault == "unexpected":
        return (
            "It is likely one-time work, such as autotuning or a lazy allocation: warm up for longer, or --ignore it."
        )
    if fault == "no_launch":
        ran = {entry.key for each in match.shapes for entry in each.tally if entry.recorded}
        if match.listed and ran.isdisjoint(match.listed.keys):
            return "None of the log's kernels ran: the code likely fell back to eager, or this is another run's log."
        return "It was likely not launched, or collection was off: check for a changed code path or a paused profiler."
    own = [each.position for each in group if each.layout is lead.layout]
    cupti = environment.cupti
    may_have_bug = not (cupti and cupti.isdigit()) or int(cupti) in _CLOCK_BUG_VERSIONS
    if shape.is_empty:
        return "Device tracing likely failed: close other profilers, such as Nsight, and record again."
    if lead.entry.origin is Origin.GRAPH_GAP or (shape.has_graphs and lead.entry.origin not in GAPS):
        remedy = "upgrade to CUDA 13.1 Update 1 or later, or " if may_have_bug and not environment.hip else ""
        return f"The profiler likely lost nodes of a graph replay: {remedy}time the same work without the graph."
    if own[0] == 0 and own[-1] == len(own) - 1:
        if may_have_bug and not environment.hip:
            version = f"; this trace has CUPTI {cupti}" if cupti else ""
            return (
                "Losses at the head of a round are likely CUPTI's clock bug (CUDA 12.6 Update 2 to 13.0"
                f"{version}): upgrade to CUDA 13.1, or use only complete rounds."
            )
        return "Its timestamp likely fell before the profiler's window: leave a pause after the profiler starts."
    if own[0] + len(own) == len(shape.entries):
        return "It likely ended after the profiler stopped: synchronise every device before the end of a round."
    return "Likely the launch failed, or the profiler could not time it: check the launch's status, and record again."


def _unlisted_finding(match: Match, rounds: list[Round], ignored: Ignored) -> Iterator[Finding]:
    assert match.listed is not None
    unlisted = match.listed.unlisted
    met = [
        (entry.name, shape.rounds)
        for shape in match.shapes
        for entry in shape.tally
        if entry.key in unlisted and entry.recorded and not entry.fault and not ignored(entry.name)
    ]
    if kernels := by_rounds_met(met):
        affected = [rounds[index] for index in sorted({index for _, indexes in met for index in indexes})]
        beyond = sorted(each.device_ns - (each.listed_ns or 0) for each in affected)[len(affected) // 2]
        effect = f" What the log does not list adds {duration(beyond)} to a round." if beyond else ""
        message = (
            f"The rounds also run {listed_names(kernels)}, beyond what the log lists.{effect} "
            "It is counted in the time, and is likely an L2 flush or another library's work: --ignore leaves it out."
        )
        yield _extra("unlisted", affected, kernels, message)


def _spillover_finding(match: Match, rounds: list[Round], ignored: Ignored) -> Iterator[Finding]:
    met = [
        (entry.name, shape.rounds)
        for shape in match.shapes
        for entry in dict.fromkeys(shape.spilled)
        if not ignored(entry.name)
    ]
    if kernels := by_rounds_met(met):
        affected = [rounds[index] for index in sorted({index for _, indexes in met for index in indexes})]
        most = max(len(shape.spilled) for shape in match.shapes)
        message = (
            f"{capitalized(numbered('round', (each.number for each in affected)))}: {counted(most, 'event')} "
            f"({listed_names(kernels, 2)}) ran in the profiler's window but "
            f"{'was' if most == 1 else 'were'} launched before it, likely by the warm-up. The time leaves that out; "
            f"torch's own table would say {duration(affected[0].recorded_ns)} for {duration(affected[0].device_ns)}. "
            "Synchronise before the profiler starts."
        )
        yield _extra("spillover", affected, kernels, message)


def _extra(cause: Cause, affected: list[Round], kernels: list[str], message: str) -> Finding:
    numbers = [each.number for each in affected]
    return Finding(
        kind="extra",
        cause=cause,
        severity="warning",
        rounds=numbers,
        kernel=kernels[0],
        kernels=kernels,
        message=message,
    )
