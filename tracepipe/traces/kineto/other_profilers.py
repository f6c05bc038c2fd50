"""Recognises the Chrome traces of other profilers, which have the same format as torch's but different events."""

import re
from contextlib import suppress

from tracepipe.errors import UnreadableError
from tracepipe.files.source import Source, chunks

_SIGNS = {
    "a trace of JAX or TensorFlow, which tracepipe cannot read; record it with Nsight Systems instead": (
        rb'"/(?:host:CPU|device:[GT]PU:\d)'
    ),
    "a trace of Ascend's profiler, which tracepipe cannot read": rb'"(?:Ascend Hardware|CANN|async_npu|torch_to_npu)"',
    "a trace of torch's profiler from before Kineto, which tracepipe cannot read; use torch.profiler instead": (
        rb'"pid"\s*:\s*"(?:CPU|CUDA) [fF]unctions"'
    ),
}
_OTHER = "a Chrome trace that torch.profiler did not write"
_EVENT = re.compile(rb'"ph"\s*:\s*"[XB]"')
_TORCH = re.compile(rb'"(?:schemaVersion|deviceProperties|cpu_op|user_annotation|python_function|Operator|Trace)"')
_OVERLAP = 64


def other_profiler(source: Source) -> str:
    """Says which profiler wrote a trace that has no device events or calls. Returns "" if it may be torch's own."""
    has_events = is_torchs = False
    text = b""
    with suppress(UnreadableError):
        for chunk in chunks(source):
            text = text[-_OVERLAP:] + chunk
            if writer := next((writer for writer, sign in _SIGNS.items() if re.search(sign, text)), None):
                return writer
            has_events = has_events or bool(_EVENT.search(text))
            is_torchs = is_torchs or bool(_TORCH.search(text))
    return _OTHER if has_events and not is_torchs else ""
