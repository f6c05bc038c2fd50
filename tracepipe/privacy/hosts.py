"""Finds the host names that profilers put into the names of their files."""

import re
from collections.abc import Container
from hashlib import sha256

from tracepipe.catalogue.file_names import PARALLEL_TOKEN, parse_name

_STAND_IN = re.compile(r"host-[0-9a-f]{4}")
_HOST_AND_PID = re.compile(r"(.+)_([0-9]{1,7})(?:\.async_llm)?")
_OTHER_TOOLS = re.compile(
    r"events\.out\.tfevents\.\d+\.([^/]+?)(?:\.\d+){0,2}(?:\.v2)?$"
    r"|plugins/profile/[^/]+/(?!perfetto_)([^/]+?)\.(?:trace\.json\.gz|\w+\.pb)$"
    r"|dedicated_log_triton_trace_([^/]+?)_?(?:\.bin)?\.ndjson"
)
_BENCHMARK_WORD = re.compile(
    r"(?:^|[-_.])(?:eager|compiled?|baseline|prefill|decode|train(?:ing)?|eval|inference|forward|backward|fwd|bwd"
    r"|worker|trace|profile|gemm|gemv|matmul|softmax|attention|attn|conv|(?:layer|rms)?norm|rope|llama|resnet|bert"
    r"|mlp|moe|vit|gpt|swiglu|gelu|relu|linear|embedding|add|sum|sort|model)"
    r"\d*(?=$|[-_.])",
    re.I,
)
_LARGEST_COUNT = 64


def stand_in(host: str) -> str:
    """Returns a replacement for a host name, such as `host-3fa2`.

    It is the same in every run, so runs can still be compared. It is too short to recover the name from.
    """
    return "host-" + sha256(host.encode(errors="replace")).hexdigest()[:4]


def host_in(path: str, stems_with_their_pid: Container[str] = ()) -> str | None:
    """Returns the part of a file's name that may name a host or a user, or None."""
    if other := _OTHER_TOOLS.search(path):
        host = other[other.lastindex or 0]
    else:
        host = _host_of_trace(path.rpartition("/")[2], stems_with_their_pid)
    return None if not host or _STAND_IN.fullmatch(host) else host


def _host_of_trace(file_name: str, stems_with_their_pid: Container[str]) -> str | None:
    name = parse_name(file_name)
    if not (name.is_json and name.stem):
        return None
    with_pid = _HOST_AND_PID.fullmatch(name.stem)
    if with_pid and name.stem in stems_with_their_pid:
        return with_pid[1]
    host = with_pid[1] if with_pid else name.stem
    if _is_a_benchmarks_name(host):
        return None
    # By default, torch names a worker's file after its host. The file does not show whether the user chose another
    # name.
    if name.timestamp and f"{name.stem}.{name.timestamp}." in file_name and ".trace." in file_name:
        return host if with_pid or "_" not in host else None
    if with_pid and (
        name.timestamp or (name.round is not None and "_" not in host and not _is_a_size(int(with_pid[2])))
    ):
        return host
    return None


def _is_a_benchmarks_name(stem: str) -> bool:
    return not _BENCHMARK_WORD.sub("", PARALLEL_TOKEN.sub("", stem)).strip("-_.")


def _is_a_size(number: int) -> bool:
    """Whether the number looks like a size, as in `gemm_1024`, and not a pid. Few pids are so small or so round."""
    return number <= _LARGEST_COUNT or number % 8 == 0 or number % 10 == 0
