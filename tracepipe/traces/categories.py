"""The one table of what each category, and each host call, means."""

import re
from enum import IntEnum
from functools import lru_cache


class Role(IntEnum):
    """What an event does. Of two events with one correlation id, the lower role comes first."""

    GRAPH_LAUNCH = 0
    KERNEL_LAUNCH = 1
    MEMORY_LAUNCH = 2
    BEGIN_CAPTURE = 3
    END_CAPTURE = 4
    SYNCHRONIZE = 5
    OTHER_CALL = 6
    KERNEL = 7
    MEMORY = 8


DEVICE_CATEGORIES = {
    **dict.fromkeys(["kernel", "Kernel", "mtia_ccp_events"], Role.KERNEL),
    **dict.fromkeys(["gpu_memcpy", "gpu_memset", "Memcpy", "Memset"], Role.MEMORY),
}
CALL_CATEGORIES = frozenset(
    {"Runtime", "mtia_runtime"}
    | {f"{api}_{level}" for api in ("cuda", "xpu", "privateuse1") for level in ("runtime", "driver")}
)
HOST_RANGE_CATEGORIES = frozenset({"user_annotation", "cpu_op", "Operator"})
DEVICE_RANGE_CATEGORIES = frozenset({"gpu_user_annotation", "gpu_user_Annotation", "User"})
DISPENSABLE_CATEGORIES = HOST_RANGE_CATEGORIES | DEVICE_RANGE_CATEGORIES | {"python_function", "cpu_instant_event"}
"""Losing one such event changes no time."""

_CALLS = (
    (Role.GRAPH_LAUNCH, r"(cuda|cu|hip)GraphLaunch"),
    (Role.KERNEL_LAUNCH, r"(cuda|cu|hip)(Ext|Hcc)?(Module)?Launch(Cooperative|Multi)?Kernel|cudaLaunch(_|$)"),
    (Role.KERNEL_LAUNCH, r"(ur|pi)Enqueue(Cooperative)?KernelLaunch"),
    (Role.MEMORY_LAUNCH, r"(cuda|cu|hip)Mem(cpy|set)|urEnqueueUSM(Memcpy|Fill)|piextUSMEnqueue(Memcpy|Memset|Fill)"),
    (Role.BEGIN_CAPTURE, r"(cuda|cu|hip)StreamBeginCapture"),
    (Role.END_CAPTURE, r"(cuda|cu|hip)StreamEndCapture"),
    (Role.SYNCHRONIZE, r"(cuda|cu|hip)(Device|Stream|Ctx|Event)Synchronize"),
)


@lru_cache(1024)
def call_role(name: str) -> Role:
    return next((role for role, pattern in _CALLS if re.match(pattern, name)), Role.OTHER_CALL)


def answers_memory_call(role: Role, name: str) -> bool:
    """Whether a device event is a copy or fill. ROCm runs some of those as kernels of its own."""
    return role is Role.MEMORY or name.startswith("__amd_rocclr_")
