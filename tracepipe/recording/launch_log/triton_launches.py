"""Watches Triton's launches, including torch.compile's, even for kernels that were compiled long before.

Triton's own launch hook is not enough, for three reasons. It gives no grid, so it cannot tell which launches are
skipped as empty. Inductor's static launcher never calls it. And while it is set, Inductor builds its kernels for
another launcher.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any
from unittest.mock import patch

from tracepipe.recording.profiler.overlay import Overlay

Listener = Callable[[str, Sequence[int]], None]


@contextmanager
def watch_triton(listener: Listener) -> Iterator[None]:
    """Calls `listener` for each launch. A launcher that is not imported yet has no kernels, and is skipped."""
    with ExitStack() as patches:
        for module, owner, attribute, watched in _LAUNCHERS:
            kernel_class = getattr(sys.modules.get(module), owner, None)
            if original := getattr(kernel_class, attribute, None):
                patches.enter_context(patch.object(kernel_class, attribute, watched(original, listener)))
        yield


def _watched_metadata(original: Callable[..., Any], listener: Listener) -> Callable[..., Any]:
    """Wraps a kernel's `launch_metadata`, which Triton calls once for each launch."""

    def launch_metadata(kernel: Any, grid: Sequence[int], *arguments: Any) -> Any:
        metadata = original(kernel, grid, *arguments)
        listener(kernel.name, grid)
        return metadata

    return launch_metadata


def _watched_launcher(original: "cached_property[Any]", listener: Listener) -> property:
    """Wraps the native launcher. Compiled code has already bound the kernel's `run`, but that looks it up each time."""

    def launcher(kernel: Any) -> Overlay:
        native = original.__get__(kernel)

        def launch(function: int, *arguments: Any) -> None:
            native._launch_kernel(function, *arguments)
            listener(kernel.name, arguments[:3])

        return Overlay(native, _launch_kernel=launch)

    return property(launcher)


_LAUNCHERS: tuple[tuple[str, str, str, Callable[[Any, Listener], object]], ...] = (
    ("triton.compiler.compiler", "CompiledKernel", "launch_metadata", _watched_metadata),
    ("torch._inductor.runtime.static_triton_launcher", "StaticallyLaunchedCudaKernel", "C_impl", _watched_launcher),
)
