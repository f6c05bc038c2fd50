"""Profiles in each of the ways that scripts do."""

import atexit
import ctypes
import multiprocessing
import os
import sys

# torch crashes if it exits while profiling. Registered first, this runs after the recorder's own last step.
atexit.register(os._exit, 0)

import torch  # noqa: E402
from torch.profiler import profile, schedule, tensorboard_trace_handler  # noqa: E402

from tracepipe import log_launch  # noqa: E402

print("sitecustomize:", getattr(sys, "customized", None))
os.makedirs("own")
os.chdir("own")
small, large = torch.ones(4), torch.ones(8)

with profile() as idle:
    pass
idle.export_chrome_trace("idle.json")

for number in range(3):
    for x in (small, large):
        print("launching kernels, outside")
        with profile() as profiler:
            x.neg()
            log_launch("neg_kernel")
            ctypes.CDLL(None).puts(b"launching kernels, native_%d" % len(x))
            print("complaint", file=sys.stderr)
        profiler.export_chrome_trace(f"{len(x)}_{number}.json")
        assert [row.count for row in profiler.key_averages() if row.key == "aten::neg"] == [1]
profiler.export_chrome_trace("no/such/folder.json")

with torch.autograd.profiler.profile(use_kineto=True):
    small.exp()
    ctypes.CDLL(None).puts(b"launching kernels, before_the_fork")
    worker = multiprocessing.get_context("fork").Process(target=os.write, args=(1, b"worker\n"))
    worker.start()
    worker.join()

handler = tensorboard_trace_handler("board", use_gzip=True)
with profile(schedule=schedule(wait=0, warmup=1, active=2), on_trace_ready=handler) as profiler:
    for _ in range(6):
        small.sin()
        log_launch("sin_kernel")
        print("launching kernels, step")
        profiler.step()

try:
    with profile():
        small.cos()
        raise MemoryError
except MemoryError:
    pass

profile().start()
small.tan()
print("the end")
