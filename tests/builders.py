"""Traces small enough to add up by hand.

A round is a string of launches. Kernel `a` takes 10 us, `b` 20, `c` 30 and so on; `a:15` takes 15.

    a       a call and its kernel            ?a      the call, but no device record
    !a      a kernel with no call            -a      neither call nor record, though it ran
    ~copy   a copy of 5 us; ~fill a fill     a/8     a kernel with a grid of 8
    a@mm    launched by the operator mm      @item   an operator that launches nothing
    [a,b]   one graph launch and its nodes   7[a,b]  the same, with the graph id 7
    |       a device-wide synchronise, which returns 5 us after the work ends; |200 returns after 200 us

Nodes follow each other after 1 us, and a lost one leaves a hole: `[a,?b,c]` lost b, and `[a,c]` never had it.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

SAMPLES = Path(__file__).parent.parent / "sample_traces"
ROPE = SAMPLES / "rope"
LOST_KERNEL = "nvfuser_pointwise_f9_c1_r0_g4"

_LAUNCH = re.compile(r"([?!-]?)([^:/@]*)(?::([\d.]+))?(?:/(\d+))?(?:@(.+))?")
_GRAPH = re.compile(r"(\d*)\[(.*)\]")
_MEMORY = {
    "~copy": ("gpu_memcpy", "Memcpy DtoD (Device -> Device)", "cudaMemcpyAsync"),
    "~fill": ("gpu_memset", "Memset (Device)", "cudaMemsetAsync"),
}
COPY, FILL = (name for _, name, _ in _MEMORY.values())


def event(cat, name, ts, dur, tid=7, **args):
    return {"ph": "X", "cat": cat, "name": name, "pid": 0, "tid": tid, "ts": ts, "dur": dur, "args": args}


def events(round_, calls=True, start=1000, first_id=100, threads=1):
    """Launches are 1,000 us apart, and a kernel starts 100 us after its call."""
    result, busy_until = [], start
    for index, word in enumerate(round_.split() if isinstance(round_, str) else round_):
        ts, ids = start + 1000 * index, {"correlation": first_id + 3 * index}
        if word.startswith("|"):
            called = ts - 990
            result.append(event("cuda_runtime", "cudaDeviceSynchronize", called, 0, **ids))
            result[-1]["dur"] = busy_until + float(word[1:] or 5) - called
            continue
        graph, busy_until = _GRAPH.fullmatch(word), ts + 99
        call = "cudaGraphLaunch"
        for node in filter(None, graph[2].split(",")) if graph else [word]:
            mark, name, dur, grid, operator = _LAUNCH.fullmatch(node).groups()
            dur = float(dur) if dur else 5 if name in _MEMORY else 10 * (ord(name[:1].lower() or " ") % 32)
            cat, name, own_call = _MEMORY.get(name, ("kernel", name, "cudaLaunchKernel"))
            if not graph:
                call = own_call if name and mark not in ("!", "-") else None
            if operator:
                ids["External id"] = first_id + 5000 + index
                result.append(event("cpu_op", operator, ts - 2, 10, **{"External id": ids["External id"]}))
            if name and mark not in ("?", "-"):
                more = {"grid": [int(grid or 1), 1, 1]} | ({"graph id": int(graph[1])} if graph and graph[1] else {})
                result.append(event(cat, name, busy_until + 1, dur, **ids, **more))
            busy_until += 1 + dur
        if calls and call:
            result.append(event("cuda_runtime", call, ts, 4, tid=index % threads, **ids))
    return result


def steps(*rounds, **options):
    """The rounds as the steps of one session."""
    result, start = [], 1000
    for number, round_ in enumerate(rounds):
        length = 1000 * (len(round_.split()) + 1)
        result.append(event("user_annotation", f"ProfilerStep#{number}", start - 10, length - 10))
        result += events(round_, start=start, first_id=start, **options)
        start += length
    return result


def write_trace(path, trace_events, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**metadata, "traceEvents": trace_events}, indent=1))
    return path


def write_rounds(folder, *rounds, log=None, calls=True, first_session=0, **metadata):
    """Each is a session of one process, whose clock and ids rise. `log` is the whole run's launches."""
    for number, round_ in enumerate(rounds):
        start = 1000 + 100_000 * (first_session + number)
        write_trace(folder / f"round_{number}.json", events(round_, calls, start, start // 10), **metadata)
    if log is not None:
        (folder / "run.log").write_text(printed(log))
    return folder


def printed(launches):
    return "".join(f"launching kernels, {name}\n" for name in launches.split())


def gist(report):
    """Each finding but the merely informative, as (kind or cause, severity, rounds, kernel)."""
    findings = [each for each in report.finding_list if each.severity != "info"]
    return [(each.cause or each.kind, each.severity, each.rounds, each.kernel) for each in findings]


def verdict(report):
    """The status, the time in microseconds and the gist of a report on one benchmark."""
    (benchmark,) = report.benchmarks
    return benchmark.status, benchmark.time_ns and benchmark.time_ns / 1000, gist(report)


def lost(rounds, kernel, cause="unrecorded"):
    return cause, "error", rounds, kernel


def doubted(rounds, kernel, cause="unrecorded"):
    return cause, "warning", rounds, kernel


def microseconds(benchmark, field="device_ns"):
    return [None if (ns := getattr(each, field)) is None else ns / 1000 for each in benchmark.rounds]


def tracepipe_command(*arguments, **options):
    command = [sys.executable, "-m", "tracepipe", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
