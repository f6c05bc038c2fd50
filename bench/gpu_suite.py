"""Records one run of a mixed suite on a GPU: `python -m bench.gpu_suite DIR`. Several runs feed `bench.gate`."""

import sys
from collections.abc import Callable

import torch
from torch.nn import functional

import tracepipe


def suite() -> dict[str, Callable[[], object]]:
    def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.randn(*shape, device="cuda", dtype=dtype)

    small, square, wide = random(64, 1024), random(4096, 4096), random(16384, 2048, dtype=torch.float32)
    heads, image, filters = random(4, 16, 1024, 64), random(32, 64, 56, 56), random(64, 64, 3, 3)
    pinned, pageable = torch.randn(1 << 22).pin_memory(), torch.randn(1 << 22)
    rows = torch.randint(0, 16384, (8192,), device="cuda")
    layer = torch.nn.TransformerEncoderLayer(1024, 16, batch_first=True, device="cuda", dtype=torch.bfloat16)
    tokens = random(8, 256, 1024)
    return {
        "gelu_small": lambda: functional.gelu(small),
        "matmul": lambda: square @ square,
        "matvec": lambda: square @ square[0],
        "transpose": lambda: wide.t().contiguous(),
        "sum": lambda: wide.sum(0),
        "cumsum": lambda: wide.cumsum(1),
        "layer_norm": lambda: functional.layer_norm(wide, (2048,)),
        "topk": lambda: wide.topk(8),
        "gather": lambda: wide[rows],
        "masked_select": lambda: square[torch.rand_like(square) > 0.5],
        "attention": lambda: functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True),
        "convolution": lambda: functional.conv2d(image, filters, padding=1),
        "training_step": lambda: layer(tokens).sum().backward(),
        "copy_pinned": lambda: pinned.cuda(),
        "copy_pageable": lambda: pageable.cuda(),
    }


if __name__ == "__main__":
    torch.backends.cudnn.benchmark = True
    for name, function in suite().items():
        tracepipe.record(function, sys.argv[1], name=name)
