"""The reader of Nsight Systems' recordings. It reads no table that holds the command, the host or the environment."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import cast

import numpy as np

from tracepipe.errors import UnreadableError
from tracepipe.files.source import Source
from tracepipe.model import Environment
from tracepipe.names import WHOLE_REPLAY
from tracepipe.traces.nsight.database import Database
from tracepipe.traces.nsight.files import NoNsysError, opened
from tracepipe.traces.nsight.grid_ids import with_lost_launches
from tracepipe.traces.nsight.notes import loss_messages, notes_on
from tracepipe.traces.nsight.rows import PROCESS_SHIFT, RawRows, Sites, joined, read_rows
from tracepipe.traces.table import NO_OPERATOR, Columns, Operators, Role
from tracepipe.traces.trace import Marker, Metadata, Trace

_END_OF_AN_EXPORT = {"META_DATA_EXPORT", "EXPORT_META_DATA"}
"""nsys writes this table last, under one name or the other."""
_RANGES = "eventType IN (59, 60) AND end >= start"
_LONGEST_NS = 24 * 3600 * 10**9


class NsightTrace(Trace):
    def __init__(self, raw: RawRows | None = None) -> None:
        super().__init__()
        self.raw = [raw] if raw else []

    @property
    def rows(self) -> int:
        return sum(len(each.site) for each in self.raw)


class NsightReader:
    def __init__(self, marker: re.Pattern[str]) -> None:
        self._is_marker = cache(marker.search)
        self._sites = Sites()

    def read(self, source: Source) -> Sequence[Trace]:
        unread = NsightTrace()
        try:
            with opened(source) as connection:
                database = Database(connection)
                if "StringIds" not in database.tables:
                    unread.reject("an SQLite database that Nsight Systems did not write")
                elif database.tables.isdisjoint(_END_OF_AN_EXPORT):
                    raise UnreadableError("its export was never finished; export it again")
                else:
                    return self._traces(database)
        except NoNsysError as error:
            unread.reject(str(error))
        except UnreadableError as error:
            unread.add_damage(0, str(error), serious=True)
        return [unread]

    def columns(self, traces: Sequence[Trace]) -> Columns:
        """The traces give up their rows, which would otherwise be held twice."""
        sizes, blocks = [each.rows for each in traces], list[RawRows]()
        for each in cast(Sequence[NsightTrace], traces):
            blocks, each.raw = blocks + each.raw, []
        rows, none = blocks[0] if len(blocks) == 1 else joined(blocks), np.zeros(0, np.int64)
        duration = np.subtract(rows.end, rows.start, out=rows.end)
        has_duration = (duration >= 0) & (duration < _LONGEST_NS)
        duration[~has_duration] = 0
        return Columns(
            sites=self._sites.all,
            operators=Operators(none, none, none),
            trace=np.repeat(np.arange(len(sizes)), sizes),
            site=rows.site.astype(np.int64),
            correlation=rows.correlation,
            operator=np.broadcast_to(NO_OPERATOR, len(duration)),
            is_linked=np.zeros(len(duration), bool),
            start=rows.start,
            duration=duration,
            untimed=~has_duration | ((rows.start == 0) & (duration == 0)),
        )

    def _traces(self, database: Database) -> list[NsightTrace]:
        """Each process that launched work is a trace. Several are ranks, in the order of their ids."""
        rows, markers = read_rows(database, self._sites), self._markers(database)
        sites = self._sites.all
        used = [sites[each] for each in np.flatnonzero(np.bincount(rows.site)).tolist()]
        losses = loss_messages(database, has_capture_range=any("ProfilerStart" in site.name for site in used))
        working = [site for site in used if site.role <= Role.FILL_LAUNCH or site.role >= Role.KERNEL]
        processes = sorted({cast(int, site.process) for site in working}) or [0]
        traces = []
        for rank, process in enumerate(processes):
            is_own = np.array([site.process == process for site in sites], bool)[rows.site]
            own = rows if is_own.all() else rows.take(is_own)
            own, unplaced = with_lost_launches(own, self._sites, markers[process], process)
            own.grid_id = np.broadcast_to(0, len(own.site))  # they have served, and take much memory
            trace = NsightTrace(own)
            trace.markers = markers[process]
            trace.metadata = _metadata(database, rank if processes[1:] else None)
            has_whole_replays = any(site.process == process and site.name.startswith(WHOLE_REPLAY) for site in working)
            trace.notes = notes_on(losses.get(process) or losses.get(None), unplaced, has_whole_replays)
            traces.append(trace)
        return traces

    def _markers(self, database: Database) -> dict[int, list[Marker]]:
        markers = defaultdict(list)
        columns = "start", "end", "text", "textId", "globalTid"
        for start, end, text, text_id, thread in database.rows("NVTX_EVENTS", columns, _RANGES):
            if thread is not None and self._is_marker(name := str(text or database.string(text_id))):
                process = thread >> PROCESS_SHIFT
                markers[process].append(Marker(start / 1000, (end - start) / 1000, name, False, process))
        return markers


def _metadata(database: Database, rank: int | None) -> Metadata:
    gpus = dict.fromkeys(str(name) for (name,) in database.rows("TARGET_INFO_GPU", ["name"]) if name)
    origin = next((int(time or 0) for (time,) in database.rows("TARGET_INFO_SESSION_START_TIME", ["utcEpochNs"])), 0)
    return Metadata(rank, environment=Environment(gpu=", ".join(gpus) or None), clock_origin_ns=origin)
