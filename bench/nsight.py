"""Writes databases with the tables and columns of Nsight Systems' export that tracepipe reads."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench.traces import kernel_names

_PLACE = "start, end, correlationId, globalPid, deviceId, contextId, streamId"
TABLES = {
    "CUPTI_ACTIVITY_KIND_KERNEL": f"{_PLACE}, mangledName, demangledName, gridX, gridY, gridZ, gridId, graphNodeId",
    "CUPTI_ACTIVITY_KIND_MEMCPY": f"{_PLACE}, copyKind, srcKind, dstKind",
    "CUPTI_ACTIVITY_KIND_MEMSET": f"{_PLACE}, memKind",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": f"{_PLACE}, graphId",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, correlationId, globalTid, nameId, returnValue",
    "NVTX_EVENTS": "start, end, eventType, globalTid, text, textId",
    "DIAGNOSTIC_EVENT": "text, globalPid",
    "TARGET_INFO_GPU": "id, name",
    "META_DATA_CAPTURE": "name, value",
    "META_DATA_EXPORT": "name, value",
    "StringIds": "id INTEGER PRIMARY KEY, value",
}


def global_id(pid: int) -> int:
    return 1 << 48 | pid << 24


class Export:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.strings: dict[str, int] = {}

    def string(self, text: str) -> int:
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table: str, rows: Iterable[tuple[object, ...]]) -> None:
        """The table is made when it is first used, as nsys does."""
        self._connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({TABLES[table]})")
        places = ", ".join("?" for _ in TABLES[table].split(","))
        self._connection.executemany(f"INSERT INTO {table} VALUES ({places})", rows)


@contextmanager
def exporting(path: Path) -> Iterator[Export]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        yield (export := Export(connection))
        export.add("TARGET_INFO_GPU", [(0, "NVIDIA H100 80GB HBM3")])
        export.add("StringIds", ((key, text) for text, key in export.strings.items()))
        export.add("META_DATA_EXPORT", [("EXPORT_SCHEMA_VERSION", "3.20.3")])


def write_million(path: Path, scale: int) -> int:
    """A million kernels with their calls, in a thousand rounds. Returns the number of records that it left out."""
    rounds, length, process = 1000 * scale, 1000, global_id(7)
    launches, lost = range(rounds * length), {5 * length + 3, 7 * length}

    def called(launch: int) -> int:
        return 10_000 * (launch + 10 * (launch // length) + 1)

    with exporting(path) as export:
        names, call = list(map(export.string, kernel_names(50))), export.string("cudaLaunchKernel_v7000")
        sync, ends = export.string("cudaDeviceSynchronize_v3020"), launches[length - 1 :: length]
        export.add(
            "CUPTI_ACTIVITY_KIND_RUNTIME", ((called(n), called(n) + 3000, 3 * n, process, call, 0) for n in launches)
        )
        export.add(
            "CUPTI_ACTIVITY_KIND_RUNTIME",
            ((called(n) + 4000, called(n) + 20_000, 3 * n + 1, process, sync, 0) for n in ends),
        )
        export.add(
            "CUPTI_ACTIVITY_KIND_KERNEL",
            (
                (
                    called(n) + 5000,
                    called(n) + 12_000 + n % 97,
                    3 * n,
                    process,
                    0,
                    1,
                    7,
                    *[names[n % 50]] * 2,
                    1 + n % 200,
                    1,
                    1,
                    n + 1,
                    None,
                )
                for n in launches
                if n not in lost
            ),
        )
        export.add(
            "NVTX_EVENTS",
            (
                (called(n - length + 1) - 10, called(n) + 30_000, 59, process, f"round {n // length}", None)
                for n in ends
            ),
        )
    return len(lost)
