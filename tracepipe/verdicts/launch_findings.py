"""The findings about missing and unexpected launches: what differs, the evidence, and the effect on the time."""

from collections import defaultdict
from collections.abc import Iterator

from tracepipe.matching.differences import Differences
from tracepipe.metrics import estimate
from tracepipe.model import Benchmark, Difference, Fault, Finding, Round, median
from tracepipe.names import kernel_label
from tracepipe.options import Metric
from tracepipe.prose import counted, duration, listed, percent
from tracepipe.traces.table import Role
from tracepipe.verdicts import advice
from tracepipe.verdicts.file_facts import FileFacts
from tracepipe.verdicts.findings import by_rounds_met, finding
from tracepipe.verdicts.rounds import FaultyRound, Occurrence
from tracepipe.witnesses.testimony import Stance, Testimony

_NOUNS: dict[Role | None, str] = {Role.COPY_LAUNCH: "copy", Role.FILL_LAUNCH: "fill", Role.GRAPH_LAUNCH: "graph"}
_NEGLIGIBLE = 0.001
"""Below this share, an error is given as a time, since its percentage would read as nothing."""


def launch_findings(
    found: Differences, faulty: list[FaultyRound], benchmark: Benchmark, file_facts: FileFacts
) -> Iterator[Finding]:
    """Yields one finding for each kind of fault that is proven, and one for each kind that is in doubt."""
    groups: dict[tuple[bool, Fault], list[FaultyRound]] = defaultdict(list)
    for each in faulty:
        for key, occurrences in _by_finding(each.occurrences).items():
            groups[key].append(each._replace(occurrences=occurrences))
    for (in_doubt, fault), group in sorted(groups.items()):
        yield _finding(fault, in_doubt, group, found, benchmark, file_facts)


def _by_finding(occurrences: list[Occurrence]) -> dict[tuple[bool, Fault], list[Occurrence]]:
    """Groups a round's differences by the finding that reports them: whether it is in doubt, and its fault.

    So that one fault is not reported twice, the losses in doubt join the round's proven loss if it has one. Otherwise
    they all go into one finding.
    """
    losses = [each.difference for each in occurrences if each.missing]
    lead = min(losses, key=lambda each: each.in_doubt, default=None)
    groups = defaultdict(list)
    for each in occurrences:
        filed = lead if lead and each.difference.in_doubt else each.difference
        groups[filed.in_doubt, filed.fault].append(each)
    return groups


def time_as_recorded(faulty: list[FaultyRound], benchmark: Benchmark) -> int | None:
    """Returns the time that the benchmark would have if the rounds in doubt lost nothing."""
    doubted = [
        benchmark.rounds[each.round] for each in faulty if all(own.difference.in_doubt for own in each.occurrences)
    ]
    return median([each.time(benchmark.metric) for each in benchmark.complete_rounds + doubted if each.events])


def _finding(
    fault: Fault,
    in_doubt: bool,
    group: list[FaultyRound],
    found: Differences,
    benchmark: Benchmark,
    file_facts: FileFacts,
) -> Finding:
    rounds = benchmark.rounds
    affected = [rounds[each.round] for each in group]
    kernels = by_rounds_met((own.difference.kernel or "", each.round) for each in group for own in each.occurrences)
    occurrences = [own for each in group for own in each.occurrences]
    lead_round, first = next(
        (each, own) for each in group for own in each.occurrences if not kernels or own.difference.kernel == kernels[0]
    )
    lead, gap = first.difference, first.missing and first.missing.gap
    evidence = [each for ruling in dict.fromkeys(own.ruling for own in occurrences) for each in ruling.evidence]
    peers = {each.missing.peer_round for each in occurrences if each.missing and each.missing.peer_round is not None}
    subject = _subject(lead, gap.call if gap else None, kernels)
    most = max(len(each.occurrences) for each in group)
    if len(kernels) > most:
        subject = f"in one round or another, {subject}"
    elif most > 1 and not kernels:
        subject = f"the first is {subject}"
    claim = f"{_amount(fault, in_doubt, group, lead_round.launches)}: {subject}."
    if in_doubt:
        sentences, remedy = (
            [claim, _doubt(evidence, bool(peers)), _readings(group, benchmark)],
            file_facts.advice or advice.for_doubt(group, found),
        )
    else:
        is_alone = len(kernels) == 1 and all(len(each.occurrences) == 1 for each in group)
        sentences = [claim, _proof(evidence, peers, group), _effect(lead, affected, is_alone, benchmark.metric)]
        remedy = _advice(fault, group, found, file_facts)
    return finding(
        "extra" if fault == "unexpected" else "missing",
        "warning" if in_doubt else "error",
        affected,
        " ".join(sentences),
        remedy,
        cause=fault,
        kernels=kernels,
        in_doubt=in_doubt,
        evidence=evidence,
        peers=peers,
        all_rounds=rounds,
    )


def _advice(fault: Fault, group: list[FaultyRound], found: Differences, file_facts: FileFacts) -> str:
    if fault == "unexpected":
        return advice.UNEXPECTED
    if fault == "no_launch":
        return advice.for_no_launch(found)
    return advice.for_unrecorded(group, found.case.recording, file_facts)


def _amount(fault: Fault, in_doubt: bool, group: list[FaultyRound], launches: int) -> str:
    least, most = (extreme(len(each.occurrences) for each in group) for extreme in (min, max))
    amount = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    if fault == "unexpected":
        return f"{amount} unexpected {'launch' if most == 1 else 'launches'}"
    verb = "may be" if in_doubt else "is" if most == 1 else "are"
    return f"{amount} of {counted(max(launches, most), 'launch', 'launches')} {verb} missing"


def _subject(lead: Difference, call: Role | None, kernels: list[str]) -> str:
    place = f"launch {lead.position + 1:,}"
    if kernels:
        first, *others = map(kernel_label, kernels)
        return listed([f"{first} ({place})", *others])
    if lead.operator:
        return f"the {_NOUNS.get(call, 'kernel')} launched by {lead.operator} ({place})"
    return f"{place}, whose kernel name is unknown"


def _facts(evidence: list[Testimony], stance: Stance) -> list[str]:
    """Returns the first fact of each witness that takes this stance."""
    return list({each.witness: each.fact for each in reversed(evidence) if each.stance is stance}.values())[::-1]


def _proof(evidence: list[Testimony], peers: set[int], group: list[FaultyRound]) -> str:
    facts = _facts(evidence, Stance.PROVES)
    if group[0].occurrences[0].difference.fault == "no_launch":
        facts.insert(0, "the trace holds neither its call nor a device record")
    if peers:
        facts.append(
            "other repeats have it" if len(group) == 1 and peers == {group[0].round} else "other rounds have it"
        )
    return f"Evidence: {'; '.join(facts)}."


def _doubt(evidence: list[Testimony], has_peers: bool) -> str:
    if not has_peers:
        return "The log lists it there, but it may have run just before or after the round."
    if not evidence:
        return "Other rounds or replays have it, but nothing shows whether it was lost or never launched."
    proofs, denials = (_facts(evidence, stance) for stance in (Stance.PROVES, Stance.RULES_OUT))
    return f"The evidence conflicts: {'; '.join(proofs)}, but {'; '.join(denials)}."


def _readings(group: list[FaultyRound], benchmark: Benchmark) -> str:
    """Returns the sentences that give the benchmark's time if the launch was lost, and if it was not."""
    fuller, estimated = benchmark.time_ns, benchmark.estimate_ns
    shorter = median([benchmark.rounds[each.round].time(benchmark.metric) for each in group])
    if fuller is None:
        if_lost = "no round is complete" + (f", and the estimate is {duration(estimated)}" if estimated else "")
    else:
        if_lost = f"the time is that of the complete rounds, {duration(fuller)}, as shown"
    return (
        f"If it was lost, {if_lost}. If not, the shorter work takes {duration(shorter)}, and the median of all "
        f"rounds is {duration(time_as_recorded(group, benchmark))}."
    )


def _effect(lead: Difference, affected: list[Round], is_alone: bool, metric: Metric) -> str:
    """Returns the sentence on how far off the recorded time is. `is_alone` means one difference in each round."""
    known = [each for each in affected if each.corrected_ns]
    if not known:
        if lead.fault == "unexpected":
            return f"It takes {duration(lead.duration_ns)}, and those rounds are left out of the time."
        return "No round shows how long it takes, so the recorded time is too low by an unknown amount."
    typical = sorted(known, key=lambda each: each.time(metric))[len(known) // 2]
    recorded, corrected = typical.time(metric), estimate(typical, metric) or 1
    error = recorded / corrected - 1
    direction = "high" if error > 0 else "low"
    if error == 0:
        return "That does not change the time, but such rounds are left out of it."
    if abs(error) < _NEGLIGIBLE:
        return f"The {duration(recorded)} recorded is about {duration(abs(recorded - corrected))} too {direction}."
    takes = f"It takes about {duration(lead.duration_ns)}, so the" if is_alone and lead.duration_ns else "The"
    return (
        f"{takes} {duration(recorded)} recorded is {percent(error)} too {direction}; "
        f"the estimate is {duration(corrected)}."
    )
