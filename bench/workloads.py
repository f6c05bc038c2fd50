"""The folders that are timed. Each returns the number of kernel records that it left out."""

import gzip
import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path

from bench.traces import kernel_names, printed, write_trace


def _rounds(
    folder: Path, rounds: int, unit: list[str], repeats: int, host: int = 0, kind: str = "", faulty: int = 1
) -> int:
    """Each of the last `faulty` rounds loses three kernels, in places of its own."""
    for number in range(rounds):
        lost = random.Random(number).sample(range(len(unit) * repeats), 3 if number >= rounds - faulty else 0)
        write_trace(folder / f"round_{number}.json", unit, repeats, host, set(lost), kind == "graph", kind == "steps")
    return 3 * faulty


def training(folder: Path, scale: int) -> int:
    return _rounds(folder, 3 * scale, kernel_names(60) * 20, 24, host=18, kind="steps")


def training_gz(folder: Path, scale: int) -> int:
    lost = training(folder, scale)
    for path in list(folder.iterdir()):
        with path.open("rb") as plain, gzip.open(f"{path}.gz", "wb", 6) as packed:
            shutil.copyfileobj(plain, packed)
        path.unlink()
    return lost


def decode(folder: Path, scale: int) -> int:
    return _rounds(folder, 4 * scale, kernel_names(14) * 8, 1000, kind="graph")


def long_log(folder: Path, scale: int) -> int:
    lost = _rounds(folder, 3 * scale, kernel_names(6), 12_000)
    (folder / "executor.log").write_text(printed(kernel_names(6)) * 12_000 * 3 * scale)
    return lost


def suite(folder: Path, scale: int) -> int:
    lost, log = 0, []
    for number in range(1000 * scale):
        name, unit = f"test_pointwise[size={number}]", kernel_names(6, fusion=number)
        lost += _rounds(folder / name, 10, unit, 1, host=6, faulty=9 * (number % 50 == 7))
        log.append(f"test_pointwise.py::{name} {printed(unit) * 10}PASSED\n")
    (folder / "pytest.log").write_text("".join(log))
    return lost


def recorded(folder: Path, scale: int) -> int:
    """The suite as the recorder writes it, with a manifest and a launch log for each benchmark."""
    lost = suite(folder, scale)
    (folder / "pytest.log").unlink()
    for number in range(1000 * scale):
        name = f"test_pointwise[size={number}]"
        launches = [{"name": each, "round": round_} for round_ in range(10) for each in kernel_names(6, fusion=number)]
        (folder / name / "manifest.json").write_text(json.dumps({"tracepipe_manifest": 1, "name": name}))
        (folder / name / "launches.jsonl").write_text("".join(json.dumps(each) + "\n" for each in launches))
    return lost


def all_faulty(folder: Path, scale: int) -> int:
    return _rounds(folder, 200 * scale, kernel_names(50), 10, faulty=200 * scale)


def small(folder: Path, scale: int) -> int:
    return _rounds(folder, 10, kernel_names(6), 1, host=6)


WORKLOADS: dict[str, Callable[[Path, int], int]] = {
    each.__name__: each for each in (training, training_gz, decode, long_log, suite, recorded, all_faulty, small)
}
