"""The GPUs in use, and the settings that decide which kernels they run. Nothing here starts CUDA."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch
from weakref import WeakSet

import torch

from tracepipe.model import Environment

_REDUCTION_FLAGS = (
    "allow_fp16_reduced_precision_reduction",
    "allow_bf16_reduced_precision_reduction",
    "allow_fp16_accumulation",
)
_open_captures: WeakSet[object] = WeakSet()


def synchronize() -> None:
    """Waits for every device in use. torch.profiler waits only for the current device, and only when it stops."""
    for device in in_use():
        torch.cuda.synchronize(device)


def is_capturing() -> bool:
    """Whether a launch would only add a node to a CUDA graph."""
    return _has_cuda_started() and torch.cuda.is_current_stream_capturing()


def is_any_capturing() -> bool:
    """Like `is_capturing`, but also for the captures of other threads that `watch_captures` has seen begin."""
    return bool(_open_captures) or is_capturing()


@contextmanager
def watch_captures() -> Iterator[None]:
    begin, end = torch.cuda.CUDAGraph.capture_begin, torch.cuda.CUDAGraph.capture_end

    def capture_begin(graph: torch.cuda.CUDAGraph, *arguments: Any, **options: Any) -> None:
        begin(graph, *arguments, **options)
        _open_captures.add(graph)

    def capture_end(graph: torch.cuda.CUDAGraph) -> None:
        try:
            end(graph)
        finally:
            _open_captures.discard(graph)

    with patch.multiple(torch.cuda.CUDAGraph, capture_begin=capture_begin, capture_end=capture_end):
        yield
    _open_captures.clear()


def environment() -> Environment:
    gpus = dict.fromkeys(map(torch.cuda.get_device_name, in_use()))
    version = torch.version
    return Environment(gpu=", ".join(gpus) or None, cuda=version.cuda, hip=version.hip, torch=str(torch.__version__))


def precision() -> dict[str, str]:
    matmul = torch.backends.cuda.matmul
    # Once `fp32_precision` has been set, torch refuses to give `allow_tf32`.
    tf32 = matmul.fp32_precision == "tf32" if hasattr(torch.backends, "fp32_precision") else matmul.allow_tf32
    flags = {"allow_tf32": tf32} | {flag: getattr(matmul, flag) for flag in _REDUCTION_FLAGS if hasattr(matmul, flag)}
    return {flag: str(value).lower() for flag, value in flags.items()}


def in_use() -> list[int]:
    """Returns the devices that have a context. Touching another would create one, and take memory from its own rank."""
    count = torch.cuda.device_count() if _has_cuda_started() else 0
    return [device for device in range(count) if torch._C._cuda_hasPrimaryContext(device)]  # type: ignore[attr-defined]


def _has_cuda_started() -> bool:
    return bool(torch.cuda.is_initialized())  # type: ignore[no-untyped-call]
