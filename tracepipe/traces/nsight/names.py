"""Spells names as Kineto does, so that logs match and a run can be compared with one from torch.profiler."""

import re

from tracepipe.names import demangled

_COPY_KINDS = dict(enumerate(["HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"], 1))
_MEMORY_KINDS = dict(enumerate(["Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"]))
_CAST = re.compile(r"(?<=[<, ])\((int|bool|unsigned long|long|unsigned int)\)(-?\d+)")
_LITERAL_SUFFIXES = {"int": "", "long": "l", "unsigned int": "u", "unsigned long": "ul"}
_API_VERSION = re.compile(r"_v\d+$")


def kernel_name(mangled: str, spelled_by_nsys: str) -> str:
    """Returns the demangled name. If there is no mangled one, rewrites nsys's spelling to match it in common cases."""
    if mangled:
        return demangled(mangled)
    name = spelled_by_nsys.replace("<unnamed>::", "(anonymous namespace)::").replace(" *", "*").replace(" &", "&")
    return re.sub(">(?=>)", "> ", _CAST.sub(_literal, name)) or "unknown"


def copy_name(kind: int, source: int, destination: int) -> str:
    ends = " -> ".join(_MEMORY_KINDS.get(each, "Unknown") for each in (source, destination))
    return f"Memcpy {_COPY_KINDS.get(kind, '<unknown>')} ({ends})"


def fill_name(memory: int) -> str:
    return f"Memset ({_MEMORY_KINDS.get(memory, 'Device')})"


def call_name(name: str) -> str:
    return _API_VERSION.sub("", name)


def _literal(cast: re.Match[str]) -> str:
    return str(cast[2] != "0").lower() if cast[1] == "bool" else cast[2] + _LITERAL_SUFFIXES[cast[1]]
