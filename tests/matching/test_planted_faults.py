"""Random rounds with random faults planted: what was planted is found, and nothing else."""

import random
from collections import Counter

import pytest
from builders import events, gist, printed, write_trace

from tracepipe import analyze

SEEDS = range(120)


class Run:
    """A benchmark with repeated names, threads that reorder launches, and perhaps a graph, calls and a log."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.calls, self.has_log = rng.random() < 0.7, rng.random() < 0.5
        self.threads = rng.choice([1, 1, 2])
        self.unit = [rng.choice("abcdefgh") for _ in range(rng.randint(8, 30))]
        self.graph = [rng.choice("ijkl") for _ in range(rng.randint(8, 12))] if rng.random() < 0.3 else []
        self.rounds = [(self._order(), list(self.graph)) for _ in range(rng.randint(5, 9))]

    def _order(self):
        order = list(self.unit)
        if self.threads > 1:
            at = self.random.randrange(len(order) - 1)
            order[at], order[at + 1] = order[at + 1], order[at]
        return order

    def analyze(self, folder):
        for number, (launches, nodes) in enumerate(self.rounds):
            graph = [f"[{','.join(nodes)}]"] * bool(nodes)
            trace = events(launches + graph, self.calls, threads=self.threads)
            self.random.shuffle(trace)
            write_trace(folder / f"round_{number}.json", trace)
        if self.has_log:
            warm_up = self.random.randint(0, 3)
            (folder / "run.log").write_text(printed(" ".join((self.unit + self.graph) * (len(self.rounds) + warm_up))))
        return analyze(folder)

    @property
    def true_ns(self):
        return sum(10_000 * (ord(name) % 32) for name in self.unit + self.graph)


@pytest.mark.parametrize("seed", SEEDS)
def test_sound_rounds_raise_nothing(tmp_path, seed):
    run = Run(seed)
    report = run.analyze(tmp_path)
    assert (gist(report), report.benchmarks[0].status, report.benchmarks[0].time_ns) == ([], "sound", run.true_ns)


@pytest.mark.parametrize("seed", SEEDS)
def test_what_was_planted_is_found(tmp_path, seed):
    run = Run(seed)
    rng, planted = run.random, {}
    for number in rng.sample(range(1, len(run.rounds)), rng.randint(1, len(run.rounds) - 1)):
        launches, nodes = run.rounds[number]
        victims = nodes if nodes and rng.random() < 0.5 else launches
        for at in rng.sample(range(len(victims)), rng.randint(1, 2)):
            planted.setdefault(number, Counter())[victims[at]] += 1
            victims[at] = "?" + victims[at]

    (benchmark,) = run.analyze(tmp_path).benchmarks

    found = {each.number: Counter(d.kernel for d in each.differences) for each in benchmark.rounds if not each.complete}
    assert found == planted
    assert {benchmark.time_ns, *(each.corrected_ns for each in benchmark.rounds)} == {run.true_ns}
