"""The reader of the Chrome JSON that torch.profiler writes."""

import re
from collections.abc import Sequence
from typing import cast

from tracepipe.files.source import Source
from tracepipe.traces.kineto.collector import KinetoTrace, SiteIndex
from tracepipe.traces.kineto.columns import read_columns
from tracepipe.traces.kineto.other_profilers import other_profiler
from tracepipe.traces.kineto.processes import split_by_process
from tracepipe.traces.kineto.ranges import read_trace
from tracepipe.traces.table import Columns
from tracepipe.traces.trace import Trace


class KinetoReader:
    """Reads Kineto's JSON files. All the files that one reader reads share its index of sites."""

    def __init__(self, marker: re.Pattern[str]) -> None:
        self.marker = marker
        self.sites = SiteIndex()

    def read(self, source: Source) -> Sequence[Trace]:
        return self.finish(source, read_trace(source, self.sites, self.marker))

    def finish(self, source: Source, trace: KinetoTrace) -> Sequence[Trace]:
        """Takes a file that has been read, rejects it if another profiler wrote it, and splits it by process."""
        if trace.is_trace and not trace.rows and (writer := other_profiler(source)):
            trace.reject(writer)
        return split_by_process(trace) if trace.is_trace else [trace]

    def columns(self, traces: Sequence[Trace]) -> Columns:
        return read_columns(cast(Sequence[KinetoTrace], traces), self.sites)
