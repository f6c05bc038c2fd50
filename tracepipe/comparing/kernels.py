"""Splits a change of time among the kernels."""

from collections import Counter

from msgspec import Struct

from tracepipe.comparing.launches import Launches, launches_by_kernel
from tracepipe.comparing.model import Change, KernelChange
from tracepipe.comparing.rounds import SIGNIFICANCE, p_value_of
from tracepipe.model import Benchmark, Kernel
from tracepipe.names import stable_name
from tracepipe.prose import counted, listed


class _KernelGroup(Struct):
    """The kernels of one side whose names differ only in ids that change from run to run."""

    benchmark: Benchmark
    kernels: list[Kernel]
    time_ns: int

    def by_round(self) -> list[int]:
        numbers = [round_.number for round_ in self.benchmark.complete_rounds]
        return [sum(each.round_ns.get(number, 0) for each in self.kernels) for number in numbers]


def kernel_changes(base: Benchmark, new: Benchmark, threshold: float) -> list[KernelChange]:
    """Returns each kernel's change of time, largest first.

    The list is empty if a side has no complete round, because a lost kernel would then look like a removed one.
    """
    if base.time_ns is None or new.time_ns is None:
        return []
    whole, before, after = new.time_ns - base.time_ns, _groups(base), _groups(new)
    deltas = Counter({name: group.time_ns for name, group in after.items()})
    deltas.subtract({name: group.time_ns for name, group in before.items()})
    old_launches, new_launches = launches_by_kernel(base), launches_by_kernel(new)
    changes = []
    for name, delta in sorted(deltas.items(), key=lambda item: (-abs(item[1]), item[0])):
        old, now = before.get(name), after.get(name)
        kernels = (now or before[name]).kernels
        shown = kernels[0].name
        base_ns, new_ns = (group.time_ns if group else None for group in (old, now))
        change = _change(old, now, threshold)
        launches = _other_launches(old_launches.get(name), new_launches.get(name))
        if others := len(kernels) - 1:
            launches = "; ".join(filter(None, [f"with {others:,} more of the same name but for its ids", launches]))
        changes.append(KernelChange(shown, change, base_ns, new_ns, delta, delta / whole if whole else None, launches))
    (name, rest_before), (_, rest_after) = base.beyond_kernels, new.beyond_kernels
    if delta := rest_after - rest_before:
        change = "same" if abs(delta) < threshold * base.time_ns else "slower" if delta > 0 else "faster"
        changes.append(KernelChange(name, change, rest_before, rest_after, delta, delta / whole if whole else None))
    return sorted(changes, key=lambda each: -abs(each.delta_ns))


def _groups(benchmark: Benchmark) -> dict[str, _KernelGroup]:
    times, groups = benchmark.kernel_times, dict[str, _KernelGroup]()
    for kernel in benchmark.kernels:
        group = groups.setdefault(stable_name(kernel.name), _KernelGroup(benchmark, [], 0))
        group.kernels.append(kernel)
        group.time_ns += times[kernel.name]
    return groups


def _change(old: _KernelGroup | None, now: _KernelGroup | None, threshold: float) -> Change:
    if old is None:
        return "added"
    if now is None:
        return "removed"
    delta = now.time_ns - old.time_ns
    if delta and abs(delta) >= threshold * old.time_ns and _differ(old.by_round(), now.by_round()):
        return "slower" if delta > 0 else "faster"
    return "same"


def _differ(base: list[int], new: list[int]) -> bool:
    """Whether a kernel's times differ. With too few rounds to test, they do; the verdict reports the lack of rounds."""
    p_value = p_value_of(base, new)
    return p_value is None or p_value < SIGNIFICANCE


def _other_launches(before: Launches | None, after: Launches | None) -> str:
    """Describes how a kernel's launches changed, as in `2 to 3 launches` or `grid 128x1x1 to 132x1x1`."""
    if not (before and after and before.per_round and after.per_round):
        return ""
    if before.per_round != after.per_round:
        return f"{before.per_round:,} to {counted(after.per_round, 'launch', 'launches')}"
    if not (before.grids and after.grids) or before.grids == after.grids:
        return ""
    old, now = (
        [grid for grid, count in ours.grids if (grid, count) not in theirs.grids]
        for ours, theirs in ((before, after), (after, before))
    )
    return f"grid {listed(old, 2)} to {listed(now, 2)}" if set(old).isdisjoint(now) else "other grids"
