"""What a trace's top-level keys say about the rank, the machine and the clock. Nothing else of them is kept."""

import re
from functools import lru_cache
from typing import Annotated

import msgspec
from msgspec import Struct

from tracepipe.model import Environment, LeadIn
from tracepipe.traces.kineto.events import DECODE_ERRORS, Document, Event, Version
from tracepipe.traces.trace import Metadata

_ThreadId = Annotated[int, msgspec.Meta(ge=0, le=1 << 32)]
_DISTRIBUTED = re.compile(rb'"distributedInfo"\s*:\s*(\{[^{}\[]*)')


class _Device(Struct):
    name: str


class _Distributed(Struct):
    rank: int | None = None
    world_size: int | None = None


def read_metadata(document: Document[Event]) -> Metadata:
    metadata = _read(
        bytes(document.devices),
        bytes(document.distributed),
        document.cuda_runtime_version,
        document.cuda_driver_version,
        document.cupti_version,
        document.hip_runtime_version,
        document.clock_origin,
    )
    return _with_notes(metadata, document) if document.lead_in or document.other_threads else metadata


def _with_notes(metadata: Metadata, document: Document[Event]) -> Metadata:
    """Adds the lead-in and the other threads that the recorder noted. If either is invalid, both are ignored."""
    try:
        lead_in = msgspec.json.decode(document.lead_in or b"null", type=LeadIn | None)
        threads = msgspec.json.decode(document.other_threads or b"[]", type=tuple[_ThreadId, ...])
    except DECODE_ERRORS:
        return metadata
    return msgspec.structs.replace(metadata, lead_in=lead_in, other_threads=threads)


def salvage_metadata(text: bytes) -> Metadata:
    """Recovers the rank from top-level keys that are not valid JSON. Without it, two ranks could be mixed up."""
    match = _DISTRIBUTED.search(text)
    numbers = re.findall(rb'"(?:rank|world_size)"\s*:\s*\d+', match[1]) if match else []
    return _read(b"", b"{%s}" % b",".join(numbers), None, None, None, None, None)


@lru_cache(64)
def _read(
    devices: bytes, distributed: bytes, cuda: Version, driver: Version, cupti: Version, hip: Version, origin: Version
) -> Metadata:
    try:
        gpu = ", ".join(dict.fromkeys(device.name for device in msgspec.json.decode(devices, type=list[_Device])))
    except DECODE_ERRORS:
        gpu = ""
    try:
        place = msgspec.json.decode(distributed, type=_Distributed, strict=False)
    except DECODE_ERRORS:
        place = _Distributed()
    rank = place.rank if place.rank is not None and 0 <= place.rank < 1 << 31 else None
    environment = Environment(gpu or None, _dotted(cuda), _dotted(driver), _number(cupti), _number(hip))
    world_size = place.world_size if rank is not None else None
    return Metadata(rank, world_size, environment, clock_origin_ns=origin if isinstance(origin, int) else 0)


def _dotted(version: Version) -> str | None:
    """Formats a version that CUDA writes as 12060 as `12.6`."""
    return f"{version // 1000}.{version % 1000 // 10}" if isinstance(version, int) and version else _number(version)


def _number(version: Version) -> str | None:
    return str(version) if version and re.fullmatch(r"[\d.]{1,20}", str(version)) else None
