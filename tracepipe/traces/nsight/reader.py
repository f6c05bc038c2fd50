"""The reader of Nsight Systems' recordings. It reads no table that holds the command, the host or the environment."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import cast

import numpy as np

from tracepipe.errors import UnreadableError
from tracepipe.files.source import Source
from tracepipe.model import Environment
from tracepipe.names import WHOLE_REPLAY
from tracepipe.traces.nsight.database import NULL, Database
from tracepipe.traces.nsight.files import NotReadError, is_stale, opened
from tracepipe.traces.nsight.grid_ids import with_lost_launches
from tracepipe.traces.nsight.notes import Signs, loss_messages, notes_on
from tracepipe.traces.nsight.rows import PROCESS_SHIFT, RawRows, Sites, joined, read_rows
from tracepipe.traces.table import LONGEST_EVENT_NS, NO_OPERATOR, Columns, Operators, Role
from tracepipe.traces.trace import Marker, Metadata, Trace

_END_OF_AN_EXPORT = {"META_DATA_EXPORT", "EXPORT_META_DATA"}
"""nsys writes this table last, under one name or the other."""
_RANGES = "eventType IN (59, 60)"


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
                    return self._traces(database, is_stale(source))
        except NotReadError as error:
            unread.reject(str(error))
        except UnreadableError as error:
            unread.add_damage(0, str(error), serious=True)
        return [unread]

    def columns(self, traces: Sequence[Trace]) -> Columns:
        """Returns the traces' rows as columns. It empties the traces, so that the rows are not in memory twice."""
        sizes, blocks = [each.rows for each in traces], list[RawRows]()
        for each in cast(Sequence[NsightTrace], traces):
            blocks, each.raw = blocks + each.raw, []
        rows, none = blocks[0] if len(blocks) == 1 else joined(blocks), np.zeros(0, np.int64)
        duration = np.subtract(rows.end, rows.start, out=rows.end)
        has_duration = (duration >= 0) & (duration < LONGEST_EVENT_NS)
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

    def _traces(self, database: Database, is_stale: bool) -> list[NsightTrace]:
        """Returns a trace for each process that launched work. Several become ranks, in the order of their ids."""
        rows, (markers, open_ranges) = read_rows(database, self._sites), self._markers(database)
        sites = self._sites.all
        used = [sites[each] for each in np.flatnonzero(np.bincount(rows.site)).tolist()]
        working = {
            cast(int, site.process) for site in used if site.role <= Role.FILL_LAUNCH or site.role >= Role.KERNEL
        }
        # Some rows name no process. If only one process launched work, they must belong to it.
        if len(working) == 2 and NULL in working:
            working.remove(NULL)
        has_capture_range = any("ProfilerStart" in site.name for site in used)
        losses = loss_messages(database, working.union(markers), has_capture_range)
        # A process that marked rounds but lost its events is a rank too. Any other process without work only controls
        # the others, so its ranges are used for the ranks that have none.
        processes = sorted(working | (markers.keys() & losses.keys())) or [0]
        of_drivers = [each for process in markers.keys() - set(processes) for each in markers[process]]
        traces = []
        for rank, process in enumerate(processes):
            owners = (process, NULL) if NULL not in working and process in working else (process,)
            is_own = np.array([site.process in owners for site in sites], bool)[rows.site]
            ranges = markers.get(process, of_drivers)
            own, unplaced = with_lost_launches(
                rows if is_own.all() else rows.take(is_own), self._sites, ranges, process
            )
            # The grid ids are no longer needed, and take much memory.
            own.grid_id = np.broadcast_to(0, len(own.site))
            trace = NsightTrace(own)
            trace.markers, trace.metadata = ranges, _metadata(database, rank if processes[1:] else None)
            signs = Signs(
                loss_message=losses.get(process) or losses.get(None),
                unplaced_launches=unplaced,
                open_ranges=open_ranges[process],
                has_closed_ranges=bool(ranges),
                has_whole_replays=any(site.process == process and site.name.startswith(WHOLE_REPLAY) for site in used),
                is_stale=is_stale,
            )
            trace.notes = notes_on(signs)
            traces.append(trace)
        return traces

    def _markers(self, database: Database) -> tuple[dict[int, list[Marker]], Counter[int]]:
        """For each process, the ranges that may be rounds, and how many more of them never ended."""
        markers, open_ranges = defaultdict(list), Counter[int]()
        columns = "start", "end", "text", "textId", "globalTid"
        for start, end, text, text_id, thread in database.rows("NVTX_EVENTS", columns, _RANGES):
            if self._is_marker(name := str(text or database.string(text_id))):
                process = (thread or 0) >> PROCESS_SHIFT
                if end is None or end < start:
                    open_ranges[process] += 1
                else:
                    markers[process].append(Marker(start / 1000, (end - start) / 1000, name, False, process))
        return dict(markers), open_ranges


def _metadata(database: Database, rank: int | None) -> Metadata:
    gpus = dict.fromkeys(str(name) for (name,) in database.rows("TARGET_INFO_GPU", ["name"]) if name)
    origin = next((int(time or 0) for (time,) in database.rows("TARGET_INFO_SESSION_START_TIME", ["utcEpochNs"])), 0)
    return Metadata(rank, environment=Environment(gpu=", ".join(gpus) or None), clock_origin_ns=origin)
