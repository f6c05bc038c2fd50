"""Profiles eager, graph and copy-first work after pauses of $PAUSE seconds, and prints the events that each kept.

Run as a script, its arguments are `record`, `protect` or `plain`, and a lead-in. Under pytest it is a harness that
times with torch.profiler.
"""

import json
import os
import sys
import time

import pytest
import torch

x = torch.ones(1 << 25, device="cuda")
y = torch.empty_like(x)
graph = torch.cuda.CUDAGraph()


def eager():
    return x.sin().cos().exp().neg()


def copy_first():
    return y.copy_(x).sin().cos().exp()


WORKS = {"eager": eager, "graph": graph.replay, "copy_first": copy_first}
"""Each has four device events."""

eager(), copy_first()
with torch.cuda.graph(graph):
    eager()
with torch.profiler.profile():  # the first session of a process loses nothing
    pass


def pause():
    time.sleep(float(os.getenv("PAUSE", "0")))


def device_rows(profiler):
    return [row for row in profiler.key_averages() if row.device_type.name == "CUDA"]


class ProfilingTimer:
    """Starts a session on one call and stops it on the next, and advances by the device time in it."""

    def __init__(self):
        self.now, self.profiler = 0.0, None

    def __call__(self):
        if self.profiler:
            self.profiler.stop()
            self.now += sum(row.self_device_time_total for row in device_rows(self.profiler)) / 1e6 or 1e-9
            self.profiler = None
        else:
            self.profiler = torch.profiler.profile()
            self.profiler.start()
        return self.now


@pytest.mark.parametrize("name", WORKS)
def test_work(benchmark, name):
    benchmark._timer = ProfilingTimer()
    benchmark._precisions[benchmark._timer] = 1e-6
    pause()
    benchmark.pedantic(WORKS[name], rounds=3, warmup_rounds=1)


def main(way, lead_in=None):
    import tracepipe

    lead_in, kept = lead_in and int(lead_in), {}
    if way == "protect":
        tracepipe.protect(lead_in)
    for name, work in WORKS.items():
        pause()
        if way == "record":
            tracepipe.record(work, "out", name=name, rounds=3, lead_in=lead_in)
            continue
        for _ in range(3):
            with torch.profiler.profile() as profiler:
                work()
            kept.setdefault(name, []).append(sum(row.count for row in device_rows(profiler)))
    print(json.dumps(kept))


if __name__ == "__main__":
    main(*sys.argv[1:])
