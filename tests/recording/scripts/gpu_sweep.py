"""Sessions on a GPU, of work that is hard to tell apart. With `lose`, one session loses a kernel."""

import sys
from functools import partial

import torch
from torch.profiler import ProfilerActivity, profile, schedule

x = torch.ones(1 << 20, device="cuda")
compiled = torch.compile(lambda: (x.sin() + 1).sum())
matrices = [torch.ones(size, size, device="cuda", dtype=torch.bfloat16) for size in (4096, 8192)]


def one():
    x.neg_()


def two():
    x.neg_()
    x.abs_()


def replay_of(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def sessions(work, activities=None):
    for _ in range(3):
        work()
        torch.cuda.synchronize()
        with profile(activities=activities) as profiler:
            work()
        rows = [row for row in profiler.key_averages() if row.device_type.name == "CUDA"]
        print(sum(row.self_device_time_total for row in rows if not row.is_user_annotation))


if "lose" in sys.argv:
    two()
    for number in range(4):
        torch.cuda.synchronize()
        with profile() as profiler:
            x.neg_()
            torch.cuda.synchronize()
            profiler.toggle_collection_dynamic(number != 2, [ProfilerActivity.CUDA])
            x.abs_()
            torch.cuda.synchronize()
            profiler.toggle_collection_dynamic(True, [ProfilerActivity.CUDA])
    sys.exit()

for activities in (None, [ProfilerActivity.CUDA]):
    with profile(activities=activities):
        pass
for work in (one, two, *(partial(torch.mm, each, each) for each in matrices), compiled, replay_of(two), replay_of(one)):
    sessions(work)
for work in (x.exp, lambda: x.exp().cos()):
    sessions(work, [ProfilerActivity.CUDA])
with profile(schedule=schedule(wait=0, warmup=1, active=3)) as profiler:
    for _ in range(11):
        compiled()
        torch.cuda.synchronize()
        profiler.step()
