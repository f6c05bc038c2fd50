"""`python -m bench [SECTION...]`. Needs about 3 GB of temporary space, times the scale."""

import argparse
import os
import shutil
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import tracepipe
from bench.history import write_history
from bench.measure import Command, alternating
from bench.nsight import write_million
from bench.shapes import SHAPES, answer_of
from bench.traces import kernel_names, logs
from bench.workloads import WORKLOADS
from tracepipe.reports.formats import FORMATS

TRACEPIPE = Path(sys.executable).with_name("tracepipe")
SUM_SCRIPT = (sys.executable, Path(__file__).with_name("sum_script.py"))


class Bench:
    def __init__(self, root: Path, scale: int, runs: int) -> None:
        self.root, self.scale, self.runs = root, scale, runs

    def workloads(self) -> None:
        for name in WORKLOADS:
            folder = self._folder(name)
            self._row(name, ["analyze", folder], partial(tracepipe.analyze, folder), [*SUM_SCRIPT, folder])
            shutil.rmtree(folder)

    def start(self) -> None:
        """Beside `import polars, typer`."""
        imports = [sys.executable, "-c", "import polars, typer"]
        self._row("--help", ["--help"], None, imports)
        self._row("one small benchmark", ["analyze", self._folder("small")], None, imports)

    def logs(self) -> None:
        folder = self._folder("long_log")
        for name, text in logs(kernel_names(6), 12_000, 3 * self.scale).items():
            (folder / "executor.log").write_text(text)
            assert "log" in tracepipe.analyze(folder).benchmarks[0].witnesses
            self._row(name, ["analyze", folder], partial(tracepipe.analyze, folder), [*SUM_SCRIPT, folder])
        shutil.rmtree(folder)

    def shapes(self) -> None:
        """The row with `--bundle` is beside the plain analysis. Run with `--scale 2` to see how each grows."""
        for name, write in SHAPES.items():
            expected, found = write(folder := self.root / name, self.scale), answer_of(tracepipe.analyze(folder))
            assert found == expected, f"{name}: {found}, and not {expected}"
            self._row(name, ["analyze", folder], partial(tracepipe.analyze, folder))
            if name == "faulty_benchmarks":
                bundle, plain = self.root / "ticket.zip", [TRACEPIPE, "analyze", folder]
                call = partial(tracepipe.analyze, folder, bundle=bundle)
                self._row(f"{name} --bundle", ["analyze", folder, "--bundle", bundle], call, plain)
            shutil.rmtree(folder)

    def archives(self) -> None:
        """Beside the sum script on the unpacked folder."""
        for name in ("training", "suite"):
            for kind in ("zip", "gztar"):
                archive = shutil.make_archive(str(self.root / name), kind, folder := self._folder(name))
                self._row(
                    Path(archive).name, ["analyze", archive], partial(tracepipe.analyze, archive), [*SUM_SCRIPT, folder]
                )

    def reports(self) -> None:
        out, bundle = self.root / "out", self.root / "ticket.zip"
        for name in ("small", "decode", "suite"):
            folder = self._folder(name)
            for option, path in (("out", out), ("bundle", bundle)):
                call = partial(tracepipe.analyze, folder, **{option: path})
                self._row(f"{name} --{option}", ["analyze", folder, f"--{option}", path], call, [*SUM_SCRIPT, folder])
        report = tracepipe.load_report(saved := out / "report.json")
        for format_ in FORMATS:
            call = partial(tracepipe.render, report, format_)
            self._row(f"suite, saved, as {format_}", ["report", saved, "--format", format_], call)

    def compare(self) -> None:
        for name in ("small", "training", "suite"):
            folder = self._folder(name)
            self._row(f"{name} with itself", ["compare", folder, folder], partial(tracepipe.compare, folder, folder))
        report = tracepipe.analyze(folder, out=self.root / "out")
        saved = self.root / "out/report.json"
        self._row("suite, saved", ["compare", saved, saved], partial(tracepipe.compare, report, report))
        self._row(
            "suite, saved, --by",
            ["compare", saved, "--by", "size"],
            partial(tracepipe.compare_variants, report, "size"),
        )

    def nsight(self) -> None:
        lost = write_million(path := self.root / "million.sqlite", self.scale)
        assert sum(each.missing for each in tracepipe.analyze(path).benchmarks[0].rounds) == lost
        self._row("a million kernels", ["analyze", path], partial(tracepipe.analyze, path))
        path.unlink()

    def history(self) -> None:
        """A year of nightly reports, in which each benchmark changes twice."""
        folder = self.root / "nightly"
        changes = write_history(folder, tracepipe.analyze(self._folder("suite")), runs=365)
        found = {(each.name, step.run) for each in tracepipe.history(folder).series for step in each.changes}
        assert len(found & changes) > 0.95 * len(changes), f"{len(found & changes)} of {len(changes)} changes found"
        self._row("365 runs of suite", ["history", folder], partial(tracepipe.history, folder))
        self._row("the same, as html", ["history", folder, "--format", "html"], None)
        shutil.rmtree(folder)

    def cluster(self) -> None:
        """Two Dask workers on this machine, beside the default."""
        from distributed import LocalCluster

        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
            for name in ("small", "training", "suite"):
                folder, address = self._folder(name), cluster.scheduler_address
                call = partial(tracepipe.analyze, folder, scheduler=address)
                self._row(name, ["analyze", folder, "--scheduler", address], call, [TRACEPIPE, "analyze", folder])

    def recorder(self) -> None:
        os.environ["KINETO_LOG_LEVEL"] = "6"  # or it prints two lines a round
        from bench.recorder import recorder_cost

        recorded, bare = recorder_cost(self.root / "recorder")
        print(f"a round takes {recorded * 1e3:.2f} ms, and {bare * 1e3:.2f} ms in a bare torch.profiler loop")

    def _folder(self, name: str) -> Path:
        """Generated on first use, and checked: a fast wrong answer is worth nothing."""
        folder = self.root / name
        if not folder.exists():
            lost = WORKLOADS[name](folder, self.scale)
            found = sum(each.missing for benchmark in tracepipe.analyze(folder).benchmarks for each in benchmark.rounds)
            assert found == lost, f"{name}: {found} of {lost} lost kernels found"
        return folder

    def _row(self, name: str, arguments: Command, call: Callable[[], object] | None, beside: Command = ()) -> None:
        ours, *others = alternating([[TRACEPIPE, *arguments], *filter(None, [beside])], self.runs)
        library = f"{median(timeit.repeat(call, 'gc.enable()', number=1, repeat=self.runs)):7.2f} s" if call else ""
        line = f"{name:34}{ours.seconds:6.2f} s{ours.megabytes:6.0f} MB{library:>9}"
        for other in others:
            line += f"{other.seconds:8.2f} s{other.megabytes:6.0f} MB{other.seconds / ours.seconds:7.1f}x"
        print(line, flush=True)


if __name__ == "__main__":
    sections = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--scale", type=int, default=1, help="multiplies the rounds or the benchmarks of each input")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tracepipe-bench-") as root:
        bench = Bench(Path(root), options.scale, options.runs)
        for section in options.sections or sections:
            print(
                f"\n{section.upper():34}{'command':>8}{'peak':>9}{'library':>9}{'baseline':>10}{'peak':>9}{'speed':>8}"
            )
            getattr(bench, section)()
