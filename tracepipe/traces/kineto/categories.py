"""What each of Kineto's categories means."""

from tracepipe.traces.table import Role

DEVICE_CATEGORIES = {
    **dict.fromkeys(["kernel", "Kernel", "mtia_ccp_events"], Role.KERNEL),
    **dict.fromkeys(["gpu_memcpy", "Memcpy"], Role.COPY),
    **dict.fromkeys(["gpu_memset", "Memset"], Role.FILL),
}
CALL_CATEGORIES = frozenset(
    {"Runtime", "mtia_runtime"}
    | {f"{api}_{level}" for api in ("cuda", "xpu", "privateuse1") for level in ("runtime", "driver")}
)
OPERATOR_CATEGORIES = frozenset({"cpu_op", "Operator"})
HOST_RANGE_CATEGORIES = OPERATOR_CATEGORIES | {"user_annotation"}
DEVICE_RANGE_CATEGORIES = frozenset({"gpu_user_annotation", "gpu_user_Annotation", "User"})
DISPENSABLE_CATEGORIES = HOST_RANGE_CATEGORIES | DEVICE_RANGE_CATEGORIES | {"python_function", "cpu_instant_event"}
"""The categories of events that can be lost without changing any time."""
