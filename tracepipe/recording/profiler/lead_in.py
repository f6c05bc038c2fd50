"""Launches tiny kernels just before a profiler's window opens, so that they are the records that CUPTI drops.

CUPTI 12.6 to 12.9 drops the first k device records of every session, and k grows while the process pauses. The
profiler also stalls in a session's first launch, which would stretch the span and hide overlap. A lead-in of any
length absorbs that stall.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch._C._autograd import DeviceType
from torch.profiler import ProfilerActivity

from tracepipe.model import LeadIn
from tracepipe.recording.profiler import devices
from tracepipe.recording.profiler.sessions import (
    Session,
    SessionWatcher,
    UnwatchedSession,
    add_note,
    is_profiling,
    watch_sessions,
)
from tracepipe.recording.settings import check_lead_in, warn
from tracepipe.traces.trace import LEAD_IN_KEY

MARGIN = 64
"""The lead-in is this many launches longer than the measured loss. The loss grows by about one in 12 seconds."""
MOST_LAUNCHES = 1 << 16
"""A loss this large would take a process over a week to reach."""
PROBE_LIFETIME_S = 2
"""A measurement stays valid this long. The loss was seen to grow only after pauses of 4 seconds or more."""
RETRY_S = 60
"""A probe that fails can take a second, so it is not tried again at once."""
_SLEEP_KERNEL = "spin_kernel"
"""What `torch.cuda._sleep` launches."""


class _Protector(SessionWatcher):
    """Gives each session a lead-in. The process has only one. `size` is None if the loss is to be measured."""

    def __init__(self) -> None:
        self.size: int | None = None
        self.size_of_block: int | None = None
        self.latest: LeadIn | None = None
        self._users = 0
        self._hooks = ExitStack()
        self._lost = 0
        self._is_measured = False
        self._next_probe = -math.inf
        self._probed: list[int] = []

    def acquire(self) -> None:
        if not self._users:
            self._hooks.enter_context(watch_sessions(self))
            self._hooks.enter_context(devices.watch_captures())
        self._users += 1

    def release(self) -> None:
        self._users -= 1
        if not self._users:
            self._hooks.close()

    def preparing(self, session: Session) -> None:
        in_use = _devices_to_protect(session)
        is_stale = time.monotonic() > self._next_probe or in_use != self._probed
        if in_use and is_stale and self._fixed_size() is None and not is_profiling():
            self._is_measured = False
            with _harmless("the loss of records could not be measured"):
                # One probe can mislead: the first session of a process loses nothing, and now and then a later one.
                losses = [_measure_loss(self._lost + MARGIN, in_use) for _ in range(2)]
                self._lost = max(each or 0 for each in (self._lost, *losses))
                self._is_measured = None not in losses
            self._probed = in_use
            self._next_probe = time.monotonic() + (PROBE_LIFETIME_S if self._is_measured else RETRY_S)

    def starting(self, session: Session) -> None:
        self.latest, fixed, in_use = None, self._fixed_size(), _devices_to_protect(session)
        size = self._lost + MARGIN if fixed is None else fixed
        if in_use and size:
            with _harmless("this profiler session has no lead-in, and may lose its first kernels"):
                _launch(size, in_use)
                self.latest = LeadIn(size, fixed is None and self._is_measured and in_use == self._probed)

    def stopping(self, session: Session) -> None:
        if self.latest:
            if devices.in_use() != self._probed:  # the session itself began to use another device
                self.latest = LeadIn(self.latest.launches, False)
            with _harmless("the lead-in could not be noted in the trace"):
                add_note(LEAD_IN_KEY, self.latest)

    def _fixed_size(self) -> int | None:
        return self.size if self.size_of_block is None else self.size_of_block


_protector = _Protector()


def protect(lead_in: int | None = None) -> None:
    """Keeps every later torch.profiler session of this process from losing its first kernels. It writes no files.

    Each session gets a lead-in of tiny kernels before its window opens, and the devices are synchronised there.
    `lead_in` is a fixed number of them, or 0 for none. By default the number is measured.
    """
    check_lead_in(lead_in)
    _protector.size = lead_in
    _protector.acquire()


@contextmanager
def protected(size: int | None) -> Iterator[None]:
    """Like `protect`, for the sessions that start in this block. If `size` is None, the size in force is kept."""
    outer = _protector.size_of_block
    _protector.size_of_block = outer if size is None else size
    _protector.acquire()
    try:
        yield
    finally:
        _protector.size_of_block = outer
        _protector.release()


def latest_lead_in() -> LeadIn | None:
    """Returns the lead-in of the session that is running, or that has just stopped."""
    return _protector.latest


def _devices_to_protect(session: Session) -> list[int]:
    """Returns the devices that need a lead-in.

    There are none during a capture: the kernels would join the user's graph, and a synchronise would break the capture.
    """
    is_traced = ProfilerActivity.CUDA in session.kineto_activities
    return devices.in_use() if is_traced and not devices.is_any_capturing() else []


def _launch(count: int, in_use: list[int]) -> None:
    """Launches the sleep kernel. It uses no memory or operator, so memory statistics and dispatch modes miss it."""
    for device in in_use:
        with torch.cuda.device(device):
            for _ in range(count):
                torch.cuda._sleep(0)  # type: ignore[no-untyped-call]
    devices.synchronize()


def _measure_loss(size: int, in_use: list[int]) -> int | None:
    """Returns the most records that any device loses, or None if unknown, as when another tool holds CUPTI."""
    while size <= MOST_LAUNCHES and (kept := _count_kept(size, in_use)) is not None:
        if kept:
            return max(0, size - kept)
        size *= 4
    return None


def _count_kept(size: int, in_use: list[int]) -> int | None:
    """Probes with `size` launches, and returns the fewest records kept on any device, or None if nothing was traced."""
    with UnwatchedSession(use_cpu=False, use_kineto=True, use_device="cuda") as probe:
        _launch(size, in_use)
    events = probe.kineto_results.events()
    own = (each for each in events if each.device_type() == DeviceType.CUDA and _SLEEP_KERNEL in each.name())
    kept = Counter(each.device_index() for each in own)
    return min(kept[device] for device in in_use) if events else None


@contextmanager
def _harmless(consequence: str) -> Iterator[None]:
    """Turns an exception into a warning. The user's session must still run, and analysis will find what it lost."""
    try:
        yield
    except Exception as error:
        warn(f"{consequence}: {error}")
