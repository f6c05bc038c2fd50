"""Generates traces in the layout that torch writes, and logs in every format."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

_HEAD = (
    '{\n  "schemaVersion": 1,\n  "deviceProperties": [{"id": 0, "name": "Generated", "numSms": 132}],\n'
    '  "cuda_runtime_version": 13000,\n  "cupti_version": 130001,\n  "traceEvents": [\n'
)
_TAIL = '\n  ],\n  "traceName": "generated"\n}'
_TENSOR = "(anonymous namespace)::Tensor<(anonymous namespace)::__bfloat, 4, 4>"


def kernel_names(count: int, fusion: int = 3) -> list[str]:
    return [f"nvfuser_pointwise_f{fusion}_c1_r0_g{group}" for group in range(count)]


def write_trace(
    path: Path, unit: Sequence[str], repeats: int, host_events: int, lost: set[int], graph: bool, steps: bool
) -> None:
    """`repeats` runs of the unit, each a graph replay or a step if asked. `host_events` precede each launch."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        events = _events(unit, repeats, host_events, lost, graph, steps)
        file.write(_HEAD + next(events))
        file.writelines(",\n" + event for event in events)
        file.write(_TAIL)


def _events(
    unit: Sequence[str], repeats: int, host_events: int, lost: set[int], graph: bool, steps: bool
) -> Iterator[str]:
    jitter = random.Random(len(lost)).random
    for launch in range(len(unit) * repeats):
        repeat, position = divmod(launch, len(unit))
        ts, correlation = 173489429045.955 + 50 * launch, 10 + (repeat if graph else launch)
        if steps and position == 0:
            yield _range("user_annotation", f"ProfilerStep#{repeat}", 895, ts - 1, 50 * len(unit) - 1, "")
        for depth in range(host_events):
            number = launch * host_events + depth + 1
            if depth % 2:
                args = f'"Python parent id": {number - 1}, "Python id": {number}, "Ev Idx": {number}'
                yield _range("python_function", f"torch/nn/modules/module.py({depth}): _call_impl", 895, ts, 9.5, args)
            else:
                args = (
                    f'"External id": {number},"Record function id": 0, "Input Dims": [[8, 512, 768], []], "Ev Idx": 1'
                )
                yield _range("cpu_op", "aten::mul", 895, ts, 9.5, args)
        if not graph or position == 0:
            args = f'"External id": {launch + 1},      "cbid": 211, "correlation": {correlation}'
            yield _range("cuda_runtime", "cudaGraphLaunch" if graph else "cudaLaunchKernel", 895, ts, 4.25, args)
            yield _flow("s", correlation, ts)
        if launch not in lost:
            args = (
                f'"External id": {launch + 1},      "queued": 0, "device": 0, "context": 1,      "stream": 7, '
                f'"correlation": {correlation},      "registers per thread": 64,      "shared memory": 0,      '
                f'"blocks per SM": 31.030304,      "warps per SM": 31.030304,      "grid": [{position % 7 + 1}, 1, 1],'
                '      "block": [128, 1, 1],      "est. achieved occupancy %": 48'
            )
            name = f"(anonymous namespace)::{unit[position]}({_TENSOR}, {_TENSOR}, {_TENSOR})"
            yield _range("kernel", name, 7, ts + 10, 20 + position % 9 + jitter() / 5, args)
            yield _flow("f", correlation, ts + 10)


def _range(category: str, name: str, thread: int, ts: float, dur: float, args: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": 0, "tid": {thread},\n'
        f'    "ts": {ts:.3f}, "dur": {dur:.3f},\n    "args": {{\n      {args}\n    }}\n  }}'
    )


def _flow(phase: str, correlation: int, ts: float) -> str:
    return (
        f'  {{\n    "ph": "{phase}", "id": {correlation}, "pid": 0, "tid": 7, "ts": {ts:.3f},\n'
        '    "cat": "ac2g", "name": "ac2g", "bp": "e"\n  }'
    )


def printed(names: Sequence[str]) -> str:
    namespace = "_GLOBAL__N__00000000_37___tmp_kernel_pointwise_f3_c1_r0_g4_cu_1f62a546_624"
    arguments = "ENS_6TensorINS_8__bfloatELi4ELi4EEES2_S2_"
    return "".join(f"launching kernels, _ZN{len(namespace)}{namespace}{len(name)}{name}{arguments}\n" for name in names)


def logs(unit: Sequence[str], repeats: int, rounds: int) -> dict[str, str]:
    """The same run as each format would list it."""
    round_ = list(unit) * repeats
    run = round_ * rounds
    grid = "Launch Parameters: BlockDim.x = 128, GridDim.x = 1, GridDim.y = -1, GridDim.z = -1, Smem Size = 0\n"
    wrapper = [
        "Output code:",
        *(f"{name} = async_compile.triton('{name}', '')" for name in unit),
        "def call(args):",
        *(f"    {name}.run(buf0, 4096, stream=stream0)" for name in round_),
        "Output code written to: out.py",
    ]
    nodes = (
        f'"graph_1_node_{n}"[shape="record" label="{{KERNEL\n| {{ID | {n} | {name}\\<\\<\\<1,128,0\\>\\>\\>}}\n}}"];\n'
        + f'"graph_1_node_{n - 1}" -> "graph_1_node_{n}";\n' * (n > 0)
        for n, name in enumerate(round_)
    )
    return {
        "print": printed(run),
        "print, wrapped by CI and torchrun": "".join(
            f"2026-01-05T10:00:00.1234567Z [default0]:{line}\n" for line in printed(run).splitlines()
        ),
        "nvFuser dump": "".join(
            f"{grid}Arguments for fusion 3 group {name.rpartition('g')[2]}:\nInputs:\n" for name in run
        ),
        "Inductor code": "".join(f"V0105 10:00:00.000000 41 graph.py:1] [__output_code] {line}\n" for line in wrapper),
        "tritonparse": "".join(
            json.dumps({"event_type": "launch", "name": name, "stack": [{"line": n}]}) + "\n"
            for n, name in enumerate(run)
        ),
        "graph dump": "digraph dot {\n" + "".join(nodes) + "}\n",
        "ROCm": "".join(f":3:rocvirtual.cpp :3000: {n:010} us:  ShaderName : {name}\n" for n, name in enumerate(run)),
        "launch log": "".join(
            json.dumps({"name": name, "round": n // len(round_)}) + "\n" for n, name in enumerate(run)
        ),
    }
