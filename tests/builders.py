"""Traces small enough to add up by hand.

A round is a string of launches. Kernel `a` takes 10 us, `b` 20, `c` 30 and so on; `a:15` takes 15.

    a       a call and its kernel            ?a      the call, but no device record
    !a      a kernel with no call            [a,b]   one graph launch and its nodes
    ~copy   a copy of 5 us                   a/8     a kernel with a grid of 8
"""

import json
import re
import subprocess
import sys
from pathlib import Path

SAMPLES = Path(__file__).parent.parent / "sample_traces"
ROPE = SAMPLES / "rope"
LOST_KERNEL = "nvfuser_pointwise_f5_c1_r0_g4"

_LAUNCH = re.compile(r"([?!]?)(~?)([^:/]+)(?::([\d.]+))?(?:/(\d+))?")


def event(cat, name, ts, dur, tid=7, **args):
    return {"ph": "X", "cat": cat, "name": name, "pid": 0, "tid": tid, "ts": ts, "dur": dur, "args": args}


def events(round_, calls=True, start=1000, first_id=100, threads=1):
    """Launches are 1,000 us apart, and a kernel starts 100 us after its call."""
    result = []
    for index, word in enumerate(round_.split() if isinstance(round_, str) else round_):
        ts, correlation, is_graph = start + 1000 * index, first_id + 3 * index, word.startswith("[")
        call = "cudaGraphLaunch"
        for offset, node in enumerate(filter(None, word[1:-1].split(",")) if is_graph else [word]):
            mark, copy, name, dur, grid = _LAUNCH.fullmatch(node).groups()
            if not is_graph:
                call = None if mark == "!" else "cudaMemcpyAsync" if copy else "cudaLaunchKernel"
            dur = float(dur) if dur else 5 if copy else 10 * (ord(name[0].lower()) % 32)
            cat, name = ("gpu_memcpy", "Memcpy DtoD (Device -> Device)") if copy else ("kernel", name)
            if mark != "?":
                args = {"correlation": correlation, "grid": [int(grid or 1), 1, 1]}
                result.append(event(cat, name, ts + 100 + 100 * offset, dur, **args))
        if calls and call:
            result.append(event("cuda_runtime", call, ts, 4, tid=index % threads, correlation=correlation))
    return result


def write_trace(path, trace_events, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**metadata, "traceEvents": trace_events}, indent=1))
    return path


def write_rounds(folder, *rounds, log=None, calls=True, **metadata):
    """`log` is the whole run's launches, printed one a line."""
    for number, round_ in enumerate(rounds):
        write_trace(folder / f"round_{number}.json", events(round_, calls), **metadata)
    if log is not None:
        (folder / "run.log").write_text(printed(log))
    return folder


def printed(launches):
    return "".join(f"launching kernels, {name}\n" for name in launches.split())


def gist(report):
    """Each finding but the merely informative, as (kind or cause, severity, rounds, kernel)."""
    findings = [each for each in report.finding_list if each.severity != "info"]
    return [(each.cause or each.kind, each.severity, each.rounds, each.kernel) for each in findings]


def microseconds(benchmark, field="device_ns"):
    return [None if (ns := getattr(each, field)) is None else ns / 1000 for each in benchmark.rounds]


def tracepipe_command(*arguments, **options):
    command = [sys.executable, "-m", "tracepipe", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
