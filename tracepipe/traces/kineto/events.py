"""The few fields of a trace that matter, as types that let the decoder skip all others."""

import math
from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field

from tracepipe.traces.trace import LEAD_IN_KEY, OTHER_THREADS_KEY

NO_ID = -1
_MAX_ID = (1 << 63) - 1

Id = Annotated[int, Meta(ge=NO_ID, le=_MAX_ID)]
Version = int | float | str | None
_E = TypeVar("_E")
_S = TypeVar("_S", bound=Struct)


class Args(Struct, frozen=True, gc=False, omit_defaults=True):
    correlation: Id = NO_ID
    operator: Id = field(default=NO_ID, name="External id")
    old_operator: Id = field(default=NO_ID, name="external id")
    grid: tuple[int, ...] | str = ()
    graph: Id = field(default=0, name="graph id")
    kernel: str = ""


class Event(Struct, gc=False, tag_field="ph", tag="X"):
    """A complete event: the only phase that holds device work, a call or a range."""

    cat: str = ""
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float = math.nan
    dur: float = math.nan
    args: Args = Args()


class _Unread(Struct, gc=False, tag_field="ph"):
    """An event of any other phase. These are half of all events, so none of their fields is decoded."""

    cat: ClassVar[str] = ""


_AnyPhase: Any = reduce(or_, (msgspec.defstruct(ph, [], bases=(_Unread,), tag=ph) for ph in "BEiICbnestfPNODMR"), Event)


class Document(Struct, Generic[_E], gc=False):
    """The top-level object of a trace. It also decodes the text before or after the events on its own."""

    events: list[_E] | None = field(default=None, name="traceEvents")
    devices: Raw = field(default=Raw(), name="deviceProperties")
    distributed: Raw = field(default=Raw(), name="distributedInfo")
    cuda_runtime_version: Version = None
    cuda_driver_version: Version = None
    cupti_version: Version = None
    hip_runtime_version: Version = None
    clock_origin: Version = field(default=None, name="baseTimeNanoseconds")
    lead_in: Raw = field(default=Raw(), name=LEAD_IN_KEY)
    other_threads: Raw = field(default=Raw(), name=OTHER_THREADS_KEY)


def _decoder(of_any_phase: Any, of_complete: Any) -> Callable[[bytes], Any]:
    """Returns a function that decodes events by their phase or, if that fails, all as complete events.

    The second attempt reads events that have no phase. Lax mode reads the numbers that some tools write as strings.
    """
    by_phase, complete = (msgspec.json.Decoder(kind, strict=False) for kind in (of_any_phase, of_complete))

    def decode(data: bytes) -> Any:
        try:
            return by_phase.decode(data)
        except msgspec.ValidationError:
            return complete.decode(data)

    return decode


decode_document: Callable[[bytes], Document[Event]] = _decoder(Document[_AnyPhase], Document[Event])
decode_events: Callable[[bytes], list[Event]] = _decoder(list[_AnyPhase], list[Event])
decode_event: Callable[[bytes], Event] = _decoder(_AnyPhase, Event)

DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def coerce_event(fields: dict[str, Any]) -> Event:
    """Builds an event from fields of unexpected types. Each field is kept if it can be converted."""
    if fields.get("ph", "X") != "X":
        return Event()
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
