"""The few fields of a trace that matter, as types that let the decoder skip all others."""

import math
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field

NO_ID = -1
_MAX_ID = (1 << 63) - 1

Id = Annotated[int, Meta(ge=NO_ID, le=_MAX_ID)]
Version = int | float | str | None
_S = TypeVar("_S", bound=Struct)


class Args(Struct, frozen=True, gc=False, omit_defaults=True):
    correlation: Id = NO_ID
    operator: Id = field(default=NO_ID, name="External id")
    old_operator: Id = field(default=NO_ID, name="external id")
    grid: tuple[int, ...] | str = ()
    graph: Id = field(default=0, name="graph id")
    kernel: str = ""


class Event(Struct, gc=False):
    ph: str = "X"
    cat: str = ""
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float = math.nan
    dur: float = math.nan
    args: Args = Args()


class Document(Struct, gc=False):
    """A whole trace, or its head or tail."""

    events: list[Event] | None = field(default=None, name="traceEvents")
    devices: Raw = field(default=Raw(), name="deviceProperties")
    distributed: Raw = field(default=Raw(), name="distributedInfo")
    cuda_runtime_version: Version = None
    cuda_driver_version: Version = None
    cupti_version: Version = None
    hip_runtime_version: Version = None


# Lax mode reads the numbers that some tools write as strings.
decode_document = msgspec.json.Decoder(Document, strict=False).decode
decode_events = msgspec.json.Decoder(list[Event], strict=False).decode
decode_event = msgspec.json.Decoder(Event, strict=False).decode

DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def coerce_event(fields: dict[str, Any]) -> Event:
    """An event with odd types, keeping each field that makes sense on its own."""
    event = _coerce(Event, {**fields, "args": {}})
    if isinstance(args := fields.get("args"), dict):
        if isinstance(correlation := args.get("correlation"), int) and correlation > _MAX_ID:
            args = {**args, "correlation": correlation % _MAX_ID}
        event.args = _coerce(Args, args)
    return event


def _coerce(kind: type[_S], fields: dict[str, Any]) -> _S:
    usable = {}
    for key in fields.keys() & kind.__struct_encode_fields__:
        value = fields[key]
        if isinstance(value, str):
            value = value.encode(errors="replace").decode()  # a lone surrogate could not be written again
        try:
            msgspec.convert({key: value}, kind, strict=False)
        except (msgspec.ValidationError, OverflowError):
            continue
        usable[key] = value
    return msgspec.convert(usable, kind, strict=False)
