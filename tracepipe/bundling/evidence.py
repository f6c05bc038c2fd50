"""The folder that a bundle holds for one benchmark and rank: a manifest, some rounds and their launch list."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from tracepipe.bundling.excerpts import write_round
from tracepipe.logs.json_lines import Launch
from tracepipe.logs.listing import WILDCARD
from tracepipe.manifest import LAUNCH_LOG_NAME, MANIFEST_NAME, Manifest, Selection
from tracepipe.matching.pairing import LaunchList
from tracepipe.model import Benchmark
from tracepipe.names import aliases
from tracepipe.options import Options
from tracepipe.pipeline.batch import Batch, Job


def write_manifest(folder: Path, benchmark: Benchmark, selection: Selection) -> None:
    manifest = Manifest(
        tracepipe_manifest=1,
        name=benchmark.name,
        rank=benchmark.rank,
        params=benchmark.params,
        environment=benchmark.environment,
        selection=selection,
    )
    folder.mkdir(exist_ok=True)
    (folder / MANIFEST_NAME).write_bytes(msgspec.json.encode(manifest))


def write_rounds(folder: Path, job: Job, rank: int | None, numbers: set[int], options: Options) -> None:
    """Reads the benchmark again, and writes those of these rounds that could be read whole."""
    batch = Batch(options)
    batch.read(job)
    assignment = batch.assign()
    rounds, members = batch.cut(assignment)
    member, offer, _ = next(each for each in members if each[0].rank == rank)
    launch_lists = batch.match(rounds, member, offer).pairing.launch_lists
    order = np.argsort(assignment.round, kind="stable")
    edges = np.searchsorted(assignment.round[order], np.arange(len(rounds.bounds)))

    with (folder / LAUNCH_LOG_NAME).open("wb") as log:
        for index, (round_, number) in enumerate(zip(member.rounds, member.numbers, strict=True)):
            if number in numbers and not member.origins[index].trace.spoiled:
                rows = assignment.table.rows.take(order[edges[round_] : edges[round_ + 1]])
                with (folder / f"round_{number:03}.json").open("wb") as file:
                    write_round(file, rows, rounds.sites, number)
                log.write(msgspec.json.Encoder().encode_lines(_launches(launch_lists, index, number)))
    if not (folder / LAUNCH_LOG_NAME).stat().st_size:
        (folder / LAUNCH_LOG_NAME).unlink()


def _launches(launch_lists: list[LaunchList], index: int, number: int) -> Iterator[Launch]:
    """Where two logs list one kernel, the first speaks for it."""
    spoken_for: set[str] = set()
    for expected in filter(None, (each.lists.get(index) for each in launch_lists)):
        distinct = set(expected.names)
        fresh = {name for name in distinct if spoken_for.isdisjoint(aliases(name))}
        spoken_for.update(alias for name in distinct for alias in aliases(name))
        for name, grid in expected.launches:
            if name in fresh:
                yield Launch(name, number, grid=grid or None)
    if spoken_for and any(each.partial for each in launch_lists):
        yield Launch(WILDCARD, number)
