"""Flushes the L2 cache, times a call without the profiler, and notes which other threads are running."""

import threading
from collections.abc import Callable

import torch

from tracepipe.recording.profiler import devices
from tracepipe.recording.profiler.sessions import add_note
from tracepipe.traces.trace import OTHER_THREADS_KEY

FLUSHED = {"l2": "flushed"}
"""The parameter that tells a benchmark with a cold cache from one without."""
_FLUSH_BYTES = 256 << 20
"""A flush writes at least this, as other harnesses do, and several times the cache's size, as its policy is unknown."""
_FLUSH_CACHE_SIZES = 4


class CacheFlusher:
    """Flushes the L2 cache. It keeps its buffers, as allocating them each round would move the benchmark's tensors."""

    def __init__(self) -> None:
        self._buffers: dict[int, torch.Tensor] = {}

    def flush(self) -> None:
        for device in devices.in_use():
            if device not in self._buffers:
                cache_bytes = getattr(torch.cuda.get_device_properties(device), "L2_cache_size", 0)
                size = max(_FLUSH_BYTES, _FLUSH_CACHE_SIZES * cache_bytes)
                with torch.inference_mode(False):
                    self._buffers[device] = torch.empty(size // 4, dtype=torch.int32, device=f"cuda:{device}")
        devices.synchronize()  # work that is still running would warm the cache again
        for buffer in self._buffers.values():
            buffer.zero_()
        devices.synchronize()


def elapsed_ns(fn: Callable[[], object]) -> int | None:
    """Calls `fn`, and times it with CUDA events until every stream has finished. Returns None if no GPU is in use."""
    in_use = devices.in_use()
    if not in_use:
        fn()
        return None
    stream = torch.cuda.default_stream(in_use[0])
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
    for event in (start, end):  # an event is created when it is first recorded, which takes time
        event.record(stream)
    start.record(stream)
    fn()
    devices.synchronize()
    end.record(stream)
    end.synchronize()
    return round(float(start.elapsed_time(end)) * 1e6)


def note_other_threads() -> None:
    """Lists in the trace the Python threads that ran before the round began, and so may have nothing to do with it.

    Autograd's threads are native ones, and are not among them. Kineto names a thread by its system id, or else by
    the magnitude of the low 32 bits of its pthread id.
    """
    ids = []
    for thread in threading.enumerate():
        is_python_thread = not isinstance(thread, threading._DummyThread)
        if is_python_thread and thread.ident and thread is not threading.current_thread():
            low = thread.ident % (1 << 32)
            ids += [thread.native_id or low, low, (1 << 32) - low]
    if ids:
        add_note(OTHER_THREADS_KEY, ids)
