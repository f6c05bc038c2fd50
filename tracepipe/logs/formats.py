"""The log formats that are recognised by their content. To add one, write a file beside this and list it here."""

from tracepipe.logs.graph_dot import GRAPH_DOT
from tracepipe.logs.inductor import INDUCTOR
from tracepipe.logs.json_lines import LAUNCH_LOG, TRITONPARSE
from tracepipe.logs.listing import LogFormat
from tracepipe.logs.nvfuser import NVFUSER
from tracepipe.logs.prints import PRINT, custom_print
from tracepipe.logs.rocm import ROCM

FORMATS = (NVFUSER, INDUCTOR, TRITONPARSE, GRAPH_DOT, ROCM, LAUNCH_LOG)


def log_formats(pattern: str | None) -> tuple[LogFormat, ...]:
    return (PRINT if pattern is None else custom_print(pattern), *FORMATS)
