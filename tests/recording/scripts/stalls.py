"""Records five rounds, and in round 2 hangs, or gets a signal, in the phase that the arguments name."""

import ctypes
import os
import signal
import sys
import threading

import torch

import tracepipe

fate, phase = sys.argv[1:]
calls = iter(range(5))


def stall_in_round_2():
    if next(calls) == 2:
        if fate != "hang":
            os.kill(os.getpid(), signal.Signals[fate])
        ctypes.PyDLL(None).sleep(300)  # PyDLL keeps the GIL


def bystander():
    threading.Event().wait()


def stall_before(method):
    original = getattr(torch.autograd.profiler.profile, method)
    setattr(torch.autograd.profiler.profile, method, lambda *args: (stall_in_round_2(), original(*args)))


with torch.profiler.profile():  # the first session is slow to start, and must not use up the timeout
    pass
if phase in ("stopping", "export"):
    stall_before("__exit__" if phase == "stopping" else "export_chrome_trace")
threading.Thread(target=bystander, daemon=True).start()
tracepipe.record(
    stall_in_round_2 if phase == "running" else lambda: torch.ones(4),
    "out",
    name="stalls",
    rounds=5,
    warmup=0,
    setup=stall_in_round_2 if phase == "setup" else None,
    timeout={"hang": 2, "SIGTERM": 200}.get(fate),
)
