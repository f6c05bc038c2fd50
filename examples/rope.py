"""Rotary position embedding, run eagerly, compiled, and as a CUDA graph.

python examples/rope.py traces && tracepipe analyze traces
"""

import argparse
from functools import partial

import torch

import tracepipe

BATCH, HEADS, TOKENS, WIDTH = 2, 32, 4096, 128


def rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, dim=-1)
    return x * cos + torch.cat([-second, first], dim=-1) * sin


def main(out: str) -> None:
    x = torch.randn(BATCH, HEADS, TOKENS, WIDTH, device="cuda", dtype=torch.bfloat16)
    frequencies = 10_000 ** -(torch.arange(0, WIDTH, 2, device="cuda") / WIDTH)
    angles = torch.outer(torch.arange(TOKENS, device="cuda"), frequencies).repeat(1, 2)
    inputs = x, angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    l2_cache = torch.empty(torch.cuda.get_device_properties(x.device).L2_cache_size, device="cuda", dtype=torch.int8)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rope(*inputs)

    executors = {
        "eager": partial(rope, *inputs),
        "compiled": partial(torch.compile(rope), *inputs),
        "graph": graph.replay,
    }
    for executor, run in executors.items():
        tracepipe.record(
            run,
            out,
            name=f"rope-{executor}",
            setup=l2_cache.zero_,
            params={"executor": executor},
            io_bytes=sum(each.nbytes for each in inputs) + x.nbytes,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Records a RoPE benchmark.")
    parser.add_argument("out", help="the folder for the rounds")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a CUDA device")
    main(arguments.out)
