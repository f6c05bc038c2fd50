"""Splits a change of time among the kernels."""

from collections import Counter

from msgspec import Struct

from tracepipe.comparing.mann_whitney import p_different
from tracepipe.comparing.model import Change, KernelChange
from tracepipe.comparing.verdict import FEWEST_ROUNDS, SIGNIFICANCE
from tracepipe.model import Benchmark, Kernel
from tracepipe.names import stable_name


class _Family(Struct):
    """The kernels of one side whose names differ only in ids that change from run to run."""

    benchmark: Benchmark
    kernels: list[Kernel]
    time_ns: int

    def by_round(self) -> list[int]:
        numbers = [round_.number for round_ in self.benchmark.complete_rounds]
        return [sum(each.round_ns.get(number, 0) for each in self.kernels) for number in numbers]


def kernel_changes(base: Benchmark, new: Benchmark, threshold: float) -> list[KernelChange]:
    """Largest first. None without a complete round on each side, where a lost kernel would pass for a removed one."""
    if base.time_ns is None or new.time_ns is None:
        return []
    whole, before, after = new.time_ns - base.time_ns, _families(base), _families(new)
    deltas = Counter({name: family.time_ns for name, family in after.items()})
    deltas.subtract({name: family.time_ns for name, family in before.items()})
    changes = []
    for name, delta in sorted(deltas.items(), key=lambda item: (-abs(item[1]), item[0])):
        old, now = before.get(name), after.get(name)
        members = (now or before[name]).kernels
        shown = members[0].name if len(members) == 1 else name
        base_ns, new_ns = (family.time_ns if family else None for family in (old, now))
        change = _change(old, now, threshold)
        changes.append(KernelChange(shown, change, base_ns, new_ns, delta, delta / whole if whole else None))
    (name, rest_before), (_, rest_after) = base.beyond_kernels, new.beyond_kernels
    if delta := rest_after - rest_before:
        change = "same" if abs(delta) < threshold * base.time_ns else "slower" if delta > 0 else "faster"
        changes.append(KernelChange(name, change, rest_before, rest_after, delta, delta / whole if whole else None))
    return sorted(changes, key=lambda each: -abs(each.delta_ns))


def _families(benchmark: Benchmark) -> dict[str, _Family]:
    times, families = benchmark.kernel_times, dict[str, _Family]()
    for kernel in benchmark.kernels:
        family = families.setdefault(stable_name(kernel.name), _Family(benchmark, [], 0))
        family.kernels.append(kernel)
        family.time_ns += times[kernel.name]
    return families


def _change(old: _Family | None, now: _Family | None, threshold: float) -> Change:
    if old is None:
        return "added"
    if now is None:
        return "removed"
    delta = now.time_ns - old.time_ns
    if delta and abs(delta) >= threshold * old.time_ns and _differ(old.by_round(), now.by_round()):
        return "slower" if delta > 0 else "faster"
    return "same"


def _differ(base: list[int], new: list[int]) -> bool:
    """Too few rounds to test are taken at their word; the verdict says how little that is worth."""
    return min(len(base), len(new)) < FEWEST_ROUNDS or p_different(base, new) < SIGNIFICANCE
