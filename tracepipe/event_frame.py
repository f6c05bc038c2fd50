"""Every device event and every missing launch, as a polars frame for a notebook."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tracepipe.model import Benchmark
from tracepipe.observing.listing import Listing
from tracepipe.traces.markers import OUTSIDE
from tracepipe.traces.table import NO_OPERATOR, Role

_CATEGORIES = {Role.KERNEL: "kernel", Role.COPY: "copy", Role.FILL: "fill"}


def events_frame(listings: Sequence[tuple[Benchmark, Listing]]) -> pl.DataFrame:
    """Returns one frame with the events and missing launches of all benchmarks.

    The columns are joined first, because building a frame for each benchmark would take longer than the analysis.
    """
    sites = [site for _, each in listings for site in each.sites]
    first_sites = np.cumsum([0, *(len(each.sites) for _, each in listings)]).tolist()
    rounds, first_rounds = _rounds([benchmark for benchmark, _ in listings])

    places = [(each, first_sites[at], first_rounds[at]) for at, (_, each) in enumerate(listings)]
    site = np.concatenate([each.site + first for each, first, _ in places])
    operator = np.concatenate(
        [np.where(each.operator == NO_OPERATOR, len(sites), each.operator + first) for each, first, _ in places]
    )
    round_ = np.concatenate([each.round + 1 + first for each, _, first in places])
    flags = {
        name: np.concatenate([getattr(each, name) for _, each in listings])
        for name in ("untimed", "set_apart", "spilled")
    }
    is_outside = np.concatenate([each.round == OUTSIDE for _, each in listings])
    is_ignored = np.array(
        [site.name in benchmark.ignored for benchmark, each in listings for site in each.sites], bool
    )[site]
    states = np.select([flags["set_apart"], is_outside, flags["spilled"], is_ignored], [1, 2, 3, 4], 0)
    described = pl.DataFrame(
        [(each.name, _CATEGORIES.get(each.role), each.device_id, each.stream_id, each.grid or None) for each in sites],
        schema={
            "name": pl.String,
            "category": pl.String,
            "device": pl.Int64,
            "stream": pl.Int64,
            "grid": pl.List(pl.Int64),
        },
        orient="row",
    )
    recorded = rounds[round_].with_columns(
        *described[site],
        operator=pl.Series([*(each.name for each in sites), None], dtype=pl.String)[operator],
        start_ns=pl.Series(np.concatenate([each.start for _, each in listings])).set(pl.Series(flags["untimed"]), None),
        duration_ns=pl.Series(np.concatenate([each.duration for _, each in listings])).set(
            pl.Series(flags["untimed"]), None
        ),
        state=pl.Series(["counted", "set_apart", "outside", "spillover", "ignored"])[states],
        order=pl.Series(round_),
    )
    lost = [(first + 1 + index, difference) for each, _, first in places for index, difference in each.missing]
    lost_rounds = np.array([index for index, _ in lost], np.int64)
    missing = rounds[lost_rounds].with_columns(
        name=pl.Series([each.kernel for _, each in lost], dtype=pl.String),
        operator=pl.Series([each.operator for _, each in lost], dtype=pl.String),
        duration_ns=pl.Series([each.duration_ns for _, each in lost], dtype=pl.Int64),
        state=pl.Series(["in_doubt" if each.in_doubt else "missing" for _, each in lost], dtype=pl.String),
        order=pl.Series(lost_rounds),
    )
    return pl.concat([recorded, missing], how="diagonal").sort("order", maintain_order=True).drop("order")


def _rounds(benchmarks: list[Benchmark]) -> tuple[pl.DataFrame, list[int]]:
    """Returns a frame of all rounds, and the index of each benchmark's first row in it.

    That first row is an extra one, which stands for the events outside all rounds.
    """
    rows: list[tuple[object, ...]] = []
    firsts = []
    for each in benchmarks:
        kinds = {number: index for index, kind in enumerate(each.kinds) for number in kind.rounds}
        firsts.append(len(rows))
        rows.append((each.name, each.rank, None, None, None))
        rows += [(each.name, each.rank, own.number, own.complete, kinds.get(own.number)) for own in each.rounds]
    schema = {"benchmark": pl.String, "rank": pl.Int64, "round": pl.Int64, "complete": pl.Boolean, "kind": pl.Int64}
    return pl.DataFrame(rows, schema=schema, orient="row"), firsts
