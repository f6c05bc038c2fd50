"""ROCm's `AMD_LOG_LEVEL=3`: a `ShaderName` line for each launch of any library."""

import re

from tracepipe.logs.listing import WILDCARD, Listing, LogFormat
from tracepipe.logs.prints import leading_name

_LINE = re.compile(r"ShaderName : (.*)")
_LIKELY_CUT = 4000  # ROCm cuts a message at 4,095 bytes


def _parse(picked: list[str]) -> list[Listing]:
    names = (WILDCARD if len(text) > _LIKELY_CUT else leading_name(text) for text in picked)
    # The runtime's own kernels serve copies and fills, which traces show under other names.
    return [Listing([name for name in names if name and not name.startswith("__amd_rocclr_")])]


ROCM = LogFormat("ROCm log", "ShaderName : ", _LINE.findall, _parse)
