"""Reads the tables of an SQLite export. nsys omits tables that have no rows, and later versions add columns."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from sqlite3 import Connection
from typing import Any

import numpy as np

from tracepipe.traces.arrays import Ints

NULL = -1
_ROWS_AT_ONCE = 50_000


class Database:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._strings: dict[int, str] = {}
        self.tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, table: str, columns: Sequence[str], where: str = "1") -> Iterator[tuple[Any, ...]]:
        """Returns the table's rows. A missing column gives None, and a missing table gives no rows."""
        return self._select(table, columns, "{}", where)

    def blocks(self, table: str, columns: Sequence[str], where: str = "1") -> Iterator[Ints]:
        """Yields integer columns in blocks of rows, so that the caller can pack each. SQL's null becomes NULL."""
        cells = chain.from_iterable(self._select(table, columns, f"ifnull({{}}, {NULL})", where))
        while len(block := np.fromiter(islice(cells, _ROWS_AT_ONCE * len(columns)), np.int64)):
            yield block.reshape(-1, len(columns)).T

    def distinct(self, table: str, column: str) -> list[int]:
        if table not in self.tables:
            return []
        return [
            int(value)
            for (value,) in self._connection.execute(f"SELECT DISTINCT ifnull({column}, {NULL}) FROM {table}")
        ]

    def string(self, key: int) -> str:
        if key not in self._strings:
            found = self._connection.execute("SELECT value FROM StringIds WHERE id = ?", [key]).fetchone()
            self._strings[key] = found[0] if found and isinstance(found[0], str) else ""
        return self._strings[key]

    def _select(self, table: str, columns: Sequence[str], form: str, where: str) -> Iterator[tuple[Any, ...]]:
        if table not in self.tables:
            return iter(())
        known = {row[1] for row in self._connection.execute(f"PRAGMA table_info({table})")}
        selected = ", ".join(form.format(f"[{each}]" if each in known else "NULL") for each in columns)
        return self._connection.execute(f"SELECT {selected} FROM {table} WHERE {where}")
