"""Runs three sessions. With an argument, the last one fails or hangs."""

import ctypes
import os
import sys

import torch
import torch.distributed as distributed

if "RANK" in os.environ:
    distributed.init_process_group("gloo")
for number in range(3):
    with torch.profiler.profile():
        torch.ones(4).neg()
        print(f"launching kernels, of_rank_{os.getenv('RANK')}", flush=True)
        if number == 2 and "fail" in sys.argv:
            raise RuntimeError("the benchmark broke")
        if number == 2 and "hang" in sys.argv:
            ctypes.PyDLL(None).sleep(300)
if distributed.is_initialized():
    distributed.barrier()
    distributed.destroy_process_group()
