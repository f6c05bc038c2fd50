"""What it costs to make a matrix product reduce in full precision. An ordinary pytest-benchmark file.

pytest examples/test_matmul.py --tracepipe=traces
tracepipe compare traces --by reduction
"""

import pytest
import torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["reduced", "full"])
def reduction(request):
    flags = torch.backends.cuda.matmul
    before = flags.allow_bf16_reduced_precision_reduction
    flags.allow_bf16_reduced_precision_reduction = request.param == "reduced"
    yield
    flags.allow_bf16_reduced_precision_reduction = before


@pytest.mark.parametrize("shape", [(4096, 4096, 4096), (64, 64, 262_144)], ids=["square", "deep"])
def test_matmul(benchmark, shape, reduction):
    m, n, k = shape
    a = torch.randn(m, k, device="cuda", dtype=torch.bfloat16)
    b = torch.randn(k, n, device="cuda", dtype=torch.bfloat16)

    product = benchmark.pedantic(torch.matmul, (a, b), rounds=10, warmup_rounds=3)

    benchmark.extra_info.update(flops=2 * m * n * k, io_bytes=a.nbytes + b.nbytes + product.nbytes)
    exact = a.double() @ b.double()
    assert (product - exact).norm() < 0.05 * exact.norm()
