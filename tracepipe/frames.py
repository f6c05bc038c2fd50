"""Turns lists of structs into polars frames. An empty list gives the same columns and types as any other."""

from collections.abc import Sequence
from typing import Any

import orjson
import polars as pl
from msgspec import Struct, inspect

_Owner = tuple[str, int | None, str]
"""The name, rank and status of a benchmark."""
_SCALARS: dict[type[inspect.Type], pl.DataType] = {
    inspect.IntType: pl.Int64(),
    inspect.FloatType: pl.Float64(),
    inspect.BoolType: pl.Boolean(),
    inspect.StrType: pl.String(),
    inspect.LiteralType: pl.String(),
}


def frame(row_type: type[Struct], rows: Sequence[Struct]) -> pl.DataFrame:
    """Returns a frame with a column for each field that holds a plain value or a list of them."""
    info = inspect.type_info(row_type)
    assert isinstance(info, inspect.StructType)
    schema = {field.name: dtype for field in info.fields if (dtype := _dtype(field.type)) is not None}
    return pl.DataFrame([_column(name, [getattr(row, name) for row in rows], dtype) for name, dtype in schema.items()])


def _column(name: str, values: list[Any], dtype: pl.DataType) -> pl.Series:
    if not isinstance(dtype, pl.List) or not values:
        return pl.Series(name, values, dtype)
    # polars would make a series of each list, which takes ten times as long as parsing them.
    return pl.Series(name, [orjson.dumps(each).decode() for each in values]).str.json_decode(dtype)


def grouped_frame(row_type: type[Struct], groups: Sequence[tuple[_Owner, Sequence[Struct]]]) -> pl.DataFrame:
    """Returns several benchmarks' rows as one frame, with added columns `benchmark`, `rank` and `status`."""
    owners = [owner for owner, rows in groups for _ in rows]
    labels = pl.DataFrame(owners, schema={"benchmark": pl.String, "rank": pl.Int64, "status": pl.String}, orient="row")
    own = frame(row_type, [row for _, rows in groups for row in rows])
    return labels.select("benchmark", "rank", *own, "status")


def _dtype(info: inspect.Type) -> pl.DataType | None:
    if isinstance(info, inspect.UnionType):
        return _dtype(next(member for member in info.types if not isinstance(member, inspect.NoneType)))
    if isinstance(info, inspect.ListType) and (item := _dtype(info.item_type)) is not None:
        return pl.List(item)
    return _SCALARS.get(type(info))
