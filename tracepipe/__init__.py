"""Finds the kernels that torch.profiler lost, and the true time of a GPU benchmark.

Names are imported on first use, so that `import tracepipe` costs nothing and only recording needs torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracepipe.api import analyze as analyze
    from tracepipe.api import compare as compare
    from tracepipe.api import compare_variants as compare_variants
    from tracepipe.api import events as events
    from tracepipe.api import history as history
    from tracepipe.comparing.model import Comparison as Comparison
    from tracepipe.errors import TracepipeError as TracepipeError
    from tracepipe.model import Report as Report
    from tracepipe.recording.launch_log.launches import log_launch as log_launch
    from tracepipe.recording.library import record as record
    from tracepipe.recording.profiler.lead_in import protect as protect
    from tracepipe.reports.formats import render as render
    from tracepipe.saved import load_report as load_report
    from tracepipe.tracking.model import History as History

_HOMES = {
    "Comparison": "comparing.model",
    "History": "tracking.model",
    "Report": "model",
    "TracepipeError": "errors",
    "analyze": "api",
    "compare": "api",
    "compare_variants": "api",
    "events": "api",
    "history": "api",
    "load_report": "saved",
    "log_launch": "recording.launch_log.launches",
    "protect": "recording.profiler.lead_in",
    "record": "recording.library",
    "render": "reports.formats",
}
__all__ = [name for name, home in _HOMES.items() if not home.startswith("recording")]  # those need torch


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tracepipe' has no attribute {name!r}")
    return getattr(import_module(f"tracepipe.{_HOMES[name]}"), name)
