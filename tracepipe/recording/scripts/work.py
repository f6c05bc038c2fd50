"""Describes what a session launched, to tell a new benchmark from a round of a known one that lost kernels."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from msgspec import Struct
from torch._C._autograd import DeviceType

from tracepipe.catalogue.series import RoundFile, Series
from tracepipe.files.discovery import single_file
from tracepipe.options import Options
from tracepipe.pairing.candidates import CandidateLogs
from tracepipe.pipeline.batch import Batch
from tracepipe.traces.formats import DEFAULT_FORMAT

_USER_SCOPE = int(torch._C._profiler.RecordScope.USER_SCOPE.value)
"""The scope of a `record_function` range, whose name may hold a step's number."""

Tally = Counter[Hashable]


class Work(Struct, kw_only=True):
    """What one session did. If it has marked rounds or a timing loop, its tallies count each distinct item once."""

    host: Tally
    """What the host asked for, which a lost record does not change: operators, logged launches and graphs."""
    device: Tally
    """Each kernel, copy and fill that was recorded, with its grid."""
    operands: Tally
    """The operators that launched those, with their shapes, as a persistent kernel has one grid for all sizes."""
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
        """Whether this session may have lost every launch that only the other one has."""
        if (other.device - self.device).total() <= self.gaps:
            return True
        # A launch call can be lost with its kernel. But if the calls are the only evidence, fewer calls mean less work.
        return self.device <= other.device and (bool(self.host) or not self.has_a_call_each)


def find_benchmark(known: Sequence[Work], work: Work) -> int | None:
    """Returns the index of the known work that this is another round of. If several fit, it is the last."""
    for fits in (work.launched_the_same, work.differs_by_losses):
        for index in reversed(range(len(known))):
            if fits(known[index]):
                return index
    return None


def read_work(
    path: Path, session: Any, logged: Iterable[Hashable], graphs: Sequence[Hashable], precision: dict[str, str]
) -> Work:
    """Reads the work from a stopped session, which has the shapes, and from its exported trace, which has the grids.

    The trace is split into rounds as `analyze` does it, so the warm-up and flushes of a timing loop are left out.
    """
    file = RoundFile(single_file(str(path)), stem="", number=None, timestamp="", certain=True, is_temporary=False)
    batch = Batch(Options(), DEFAULT_FORMAT)
    batch.read((Series("", "", "", rank=None, is_worker=False, files=[file]), CandidateLogs([], [], [])))
    observed = batch.observe()
    observations = [each for _, subject, _ in observed.subjects for each in subject.recording.observations]
    launches = [launch for each in observations for launch in each.launches]
    device = [(each.name, each.grid) for each in launches if not each.is_gap]
    gaps = len(launches) - len(device)
    is_cut = any(each.pieces for each in observed.rounds.files)
    is_marked = is_cut or any(read.trace.markers for member, _, _ in observed.subjects for read in member.files)
    operators, launchers = _operators(session.kineto_results.events())
    host = [*operators.values(), *logged, *graphs]

    def tally(items: Iterable[Hashable]) -> Tally:
        return Counter(set(items) if is_marked else items)

    # The profiler synchronises when it stops. If even that call is absent, device tracing failed.
    has_failed = bool(session.use_device) and not len(observed.rounds.table.rows.site)
    return Work(
        host=tally(host),
        device=tally(device),
        operands=tally(operators[each] for each in launchers & operators.keys()),
        gaps=math.inf if graphs else gaps,
        has_a_call_each=all(each.has_calls and not each.replays for each in observations),
        is_marked=is_marked,
        is_idle=not (host or device or gaps or has_failed),
        precision=precision,
    )


def _operators(events: Iterable[Any]) -> tuple[dict[int, str], set[int]]:
    """Returns each host operator with its inputs, by id, and the ids of the operators that launched device events."""
    operators, launchers = {}, set()
    for event in events:
        if event.device_type() != DeviceType.CPU:
            launchers.add(event.linked_correlation_id())
        elif (shapes := event.shapes()) and event.scope() != _USER_SCOPE:
            operators[event.correlation_id()] = f"{event.name()} {shapes} {event.dtypes()}"
    return operators, launchers
