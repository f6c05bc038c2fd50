"""What the findings about a benchmark's rounds have in common."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tracepipe.model import Cause, Finding, Kind, Round, Severity
from tracepipe.prose import capitalized, numbered
from tracepipe.witnesses.testimony import Testimony


def finding(
    kind: Kind,
    severity: Severity,
    affected: Sequence[Round],
    facts: str,
    advice: str,
    *,
    cause: Cause | None = None,
    kernels: Sequence[str] = (),
    in_doubt: bool = False,
    evidence: Sequence[Testimony] = (),
    peers: Iterable[int] = (),
    all_rounds: Sequence[Round] = (),
) -> Finding:
    """Builds a finding whose message names the rounds, gives the facts and ends with the advice.

    `peers` are the rounds that the affected ones were compared with, as indexes into `all_rounds`.
    """
    numbers = [each.number for each in affected]
    compared = {all_rounds[index].number for index in (*peers, *(at for each in evidence for at in each.rounds))}
    return Finding(
        kind=kind,
        cause=cause,
        severity=severity,
        rounds=numbers,
        kernel=next(iter(kernels), None),
        kernels=list(kernels),
        in_doubt=in_doubt,
        witnesses=list(dict.fromkeys(each.witness for each in evidence)),
        compared_rounds=sorted(compared.difference(numbers)),
        message=f"{capitalized(numbered('round', numbers))}: {facts} {advice}",
        advice=advice,
    )


def by_rounds_met(met: Iterable[tuple[str, int]]) -> list[str]:
    """Given pairs of a kernel and a round, returns the kernels, with those in the most rounds first.

    On a tie, the kernel that appears in the earliest round comes first.
    """
    seen: dict[str, set[int]] = defaultdict(set)
    for name, index in met:
        seen[name].add(index)
    return sorted(filter(None, seen), key=lambda name: (-len(seen[name]), min(seen[name])))
