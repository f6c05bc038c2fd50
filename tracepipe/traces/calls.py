"""What each call of a GPU's API does, by its name."""

import re
from functools import lru_cache

from tracepipe.traces.table import Role

_CALLS = (
    (Role.GRAPH_LAUNCH, r"(cuda|cu|hip)GraphLaunch"),
    (Role.KERNEL_LAUNCH, r"_*(cuda|cu|hip)(Ext|Hcc|Drv)?(Module)?Launch(Cooperative|Multi)?Kernel|cudaLaunch(_|$)"),
    (Role.KERNEL_LAUNCH, r"(ur|pi)Enqueue(Cooperative)?KernelLaunch"),
    (Role.COPY_LAUNCH, r"(cuda|cu|hip)(Drv)?Memcpy|urEnqueueUSMMemcpy|piextUSMEnqueueMemcpy"),
    (Role.FILL_LAUNCH, r"(cuda|cu|hip)Memset|urEnqueueUSMFill|piextUSMEnqueue(Memset|Fill)"),
    (Role.BEGIN_CAPTURE, r"(cuda|cu|hip)StreamBeginCapture"),
    (Role.END_CAPTURE, r"(cuda|cu|hip)StreamEndCapture"),
    (Role.DEVICE_SYNC, r"(cuda|cu|hip)(Device|Ctx)Synchronize"),
    (Role.OTHER_SYNC, r"(cuda|cu|hip)(Stream|Event)Synchronize"),
)
_LAUNCHED_BY = {Role.KERNEL: Role.KERNEL_LAUNCH, Role.COPY: Role.COPY_LAUNCH, Role.FILL: Role.FILL_LAUNCH}


@lru_cache(1024)
def call_role(name: str) -> Role:
    return next((role for role, pattern in _CALLS if re.match(pattern, name)), Role.OTHER_CALL)


def launching_call(role: Role, name: str) -> Role:
    """Returns the kind of call that launches this device event. ROCm runs some copies and fills as kernels."""
    if name.startswith("__amd_rocclr_"):
        return Role.FILL_LAUNCH if "fill" in name else Role.COPY_LAUNCH
    return _LAUNCHED_BY[role]
