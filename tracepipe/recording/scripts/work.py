"""What a session launched, to tell another benchmark from another round of the same one that lost kernels."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from torch._C._autograd import DeviceType

from tracepipe.files.discovery import single_file
from tracepipe.traces.joining import tabulate
from tracepipe.traces.kineto.collector import SiteIndex
from tracepipe.traces.kineto.columns import read_columns
from tracepipe.traces.kineto.reader import read_trace
from tracepipe.traces.marks import KNOWN_MARKS
from tracepipe.traces.table import Origin, Role

Tally = Counter[Hashable]


class Work(Struct, kw_only=True):
    """A session that marks its own rounds may hold any number of them, so its tallies count each kind once."""

    host: Tally
    """What the host asked for, which a loss on the device leaves as it is: operators, logged launches, graphs."""
    device: Tally
    """Each kernel, copy and fill that was recorded, with its grid."""
    operands: Tally
    """The operators behind those, with their shapes: a persistent kernel has one grid for every size."""
    gaps: float = 0
    """How many device events the launch calls without a record could stand for."""
    has_a_call_each: bool = True
    is_marked: bool = False
    is_idle: bool = False
    precision: dict[str, str] = {}

    def launched_the_same(self, other: "Work") -> bool:
        same_launches = (self.device, self.operands, self.gaps) == (other.device, other.operands, other.gaps)
        return self._is_comparable(other) and same_launches and (bool(self.device) or self.host == other.host)

    def differs_by_losses(self, other: "Work") -> bool:
        if not self._is_comparable(other) or self.host != other.host:
            return False
        return self._may_have_lost(other) and other._may_have_lost(self)

    def _is_comparable(self, other: "Work") -> bool:
        return (self.is_marked, self.precision) == (other.is_marked, other.precision)

    def _may_have_lost(self, other: "Work") -> bool:
        """Whether all that only the other has could be lost from this one."""
        if (other.device - self.device).total() <= self.gaps:
            return True
        # A call can be lost with its kernel. But if only the calls show what was asked for, fewer is less work.
        return self.device <= other.device and (bool(self.host) or not self.has_a_call_each)


def find_benchmark(known: Sequence[Work], work: Work) -> int | None:
    """The index of the work that this is a round of. Of several that fit as well, the last."""
    for fits in (work.launched_the_same, work.differs_by_losses):
        for index in reversed(range(len(known))):
            if fits(known[index]):
                return index
    return None


def read_work(
    path: Path, session: Any, logged: Iterable[Hashable], graphs: Sequence[Hashable], precision: dict[str, str]
) -> Work:
    """From a stopped session and its exported trace; only the first has the shapes, only the second the grids."""
    sites = SiteIndex()
    trace = read_trace(single_file(str(path)), sites, KNOWN_MARKS)
    table = tabulate(read_columns([trace], sites), 1)
    rows = table.rows
    launched = rows.site[(rows.role >= Role.KERNEL) & (rows.origin != Origin.EARLY)].tolist()
    device = [(table.sites[site].name, table.sites[site].grid) for site in launched]
    gaps = int((rows.origin == Origin.GAP).sum())
    operators, launchers = _operators(session.kineto_results.events())
    host = [*operators.values(), *logged, *graphs]

    def tally(items: Iterable[Hashable]) -> Tally:
        return Counter(set(items) if trace.markers else items)

    # The profiler synchronises when it stops. If even that call is absent, device tracing failed.
    has_failed = bool(session.use_device) and not trace.site
    return Work(
        host=tally(host),
        device=tally(device),
        operands=tally(operators[each] for each in launchers & operators.keys()),
        gaps=math.inf if graphs else gaps,
        has_a_call_each=bool(table.has_calls[0]) and not (rows.role == Role.GRAPH_LAUNCH).any(),
        is_marked=bool(trace.markers),
        is_idle=not (host or device or gaps or has_failed),
        precision=precision,
    )


def _operators(events: Iterable[Any]) -> tuple[dict[int, str], set[int]]:
    """Each host operator with its inputs, by id, and the ids of those that device events point to."""
    operators, launchers = {}, set()
    for event in events:
        if event.device_type() != DeviceType.CPU:
            launchers.add(event.linked_correlation_id())
        elif (shapes := event.shapes()) and not event.is_user_annotation():
            operators[event.correlation_id()] = f"{event.name()} {shapes} {event.dtypes()}"
    return operators, launchers
