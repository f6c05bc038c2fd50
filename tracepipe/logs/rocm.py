"""ROCm's `AMD_LOG_LEVEL=3`: a `ShaderName` line for each launch of any library."""

import re

from tracepipe.logs.listing import WILDCARD, Listing, LogFormat
from tracepipe.logs.prints import leading_name

_LINE = re.compile(r"ShaderName : (.*)")
_LIKELY_CUT = 4000  # ROCm cuts a message at 4,095 bytes


def _pick(text: str) -> list[str]:
    return [WILDCARD if len(rest) > _LIKELY_CUT else leading_name(rest) for rest in _LINE.findall(text)]


def _parse(picked: list[str]) -> list[Listing]:
    # The runtime's own kernels carry out copies and fills, which traces show under other names.
    return [Listing([name for name in picked if name and not name.startswith("__amd_rocclr_")])]


ROCM = LogFormat("ROCm log", "ShaderName : ", _pick, _parse)
