"""JSON Lines: tritonparse's launch events, and tracepipe's own launch log."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from tracepipe.logs.listing import WILDCARD, Listing, LogFormat, three_dimensions

_OBJECT = re.compile(r'\{\s*".*\}')
_T = TypeVar("_T")

Count = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]


class Launch(Struct, frozen=True, gc=False, omit_defaults=True):
    """One line of a launch log. The name `*` says that kernels which the log does not list may run too."""

    name: Annotated[str, Meta(min_length=1)]
    round: Count | None = None
    rank: Count | None = None
    grid: tuple[Count, ...] | None = None


class _TritonEvent(Struct):
    event_type: str
    name: str = ""
    grid: Any = None


_KNOWN_KEYS = {*Launch.__struct_fields__, "block", "stream", "device", "pid", "ts", "time", "timestamp"}
_LAUNCH = msgspec.json.Decoder(Launch, strict=False)
_TRITON_EVENT = msgspec.json.Decoder(_TritonEvent, strict=False)
_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def listings(launches: Iterable[Launch]) -> list[Listing]:
    """Gives a list for each rank and round. If the log numbers its rounds, launches without a number are left out.

    So is a launch over an empty grid, because launchers log it and then skip it.
    """
    groups: dict[tuple[int | None, int | None], list[Launch]] = {}
    for launch in launches:
        group = groups.setdefault((launch.rank, launch.round), [])
        if 0 not in (launch.grid or ()):
            group.append(launch)
    has_rounds = any(round_ is not None for _, round_ in groups)
    wildcard = [Launch(WILDCARD)] * any(each.name == WILDCARD for group in groups.values() for each in group)
    grids = {grid: three_dimensions(grid or ()) for grid in {each.grid for each in chain(wildcard, *groups.values())}}
    return [
        Listing(
            [launch.name.strip() for launch in group + wildcard],
            [grids[launch.grid] for launch in group + wildcard],
            round=round_,
            rank=rank,
        )
        for (rank, round_), group in groups.items()
        if round_ is not None or not has_rounds
    ]


def _decoded(decoder: msgspec.json.Decoder[_T], line: str) -> _T | None:
    try:
        return decoder.decode(line)
    except (msgspec.DecodeError, RecursionError):
        return None


def _pick_triton(text: str) -> list[Launch]:
    return _launches(list(_triton_launches(text)))


def _triton_launches(text: str) -> Iterator[str]:
    """Events carry whole stacks and compiler output, so each is cut down to a launch log's line at once."""
    for line in _OBJECT.findall(text):
        if '"launch"' in line and (event := _decoded(_TRITON_EVENT, line)) and event.event_type == "launch":
            grid = event.grid if isinstance(event.grid, list) and all(type(n) is int for n in event.grid) else None
            yield msgspec.json.encode({"name": event.name, "grid": grid}).decode()


def _pick_own(text: str) -> list[Launch]:
    return _launches([line for line in _OBJECT.findall(text) if '"name"' in line and '"event_type"' not in line])


def _launches(lines: list[str]) -> list[Launch]:
    launches = {line: _launch(line) for line in dict.fromkeys(lines)}
    return list(filter(None, map(launches.__getitem__, lines)))


def _launch(line: str) -> Launch | None:
    """Other JSON Lines have a `name` too. A line is a launch if it has a grid, or only keys that launches have."""
    launch = _decoded(_LAUNCH, line)
    if launch is None or launch.grid is not None:
        return launch
    keys = (_decoded(_KEYS, line) or {}).keys()
    return launch if keys <= _KNOWN_KEYS or "grid" in keys else None


def _parse_own(picked: list[Launch]) -> list[Listing]:
    """A list of people or of tests has names too. Only a grid or the wildcard shows that these are launches."""
    found = listings(picked)
    if not any(WILDCARD in listing.names or any(listing.grids or ()) for listing in found):
        for listing in found:
            listing.is_tentative = True
    return found


TRITONPARSE = LogFormat("tritonparse", '"event_type"', _pick_triton, listings)
LAUNCH_LOG = LogFormat("launch log", '"name"', _pick_own, _parse_own)
