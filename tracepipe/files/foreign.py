"""Recognises the files of other profilers, which users may pass by mistake."""

import re

_ADVICE = "not a Chrome trace; record with torch.profiler and save its export_chrome_trace() JSON instead"
NSIGHT = f"a file of Nsight Compute or nvprof, or an unfinished one of Nsight Systems, {_ADVICE}"
PERFETTO = f"a Perfetto protobuf trace, {_ADVICE}"

_NSIGHT_SUFFIXES = (".qdstrm", ".ncu-rep", ".nvvp")
_PERFETTO_SUFFIXES = (".pftrace", ".perfetto-trace", ".perfetto_trace", ".pftrace.gz")
# A Perfetto trace repeats protobuf field 1, whose tag is the same byte as a line feed.
_PROTOBUF = re.compile(rb"\n(?!\s*[{\[]\s*[\"{]).{0,32}?[\x00-\x08\x0e-\x1a]", re.DOTALL)


def foreign_format(head: bytes, path: str = "") -> str | None:
    """Returns what the file is and what to record instead, or None if it is not another profiler's file."""
    if path.endswith(_NSIGHT_SUFFIXES) or head.startswith(b"NVR\0"):
        return NSIGHT
    if path.endswith(_PERFETTO_SUFFIXES) or _PROTOBUF.match(head):
        return PERFETTO
    return None
