"""On a real GPU, the time is the one that CUDA events give."""

import pytest
import torch

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("name", ["triton_do_bench", "inductor_do_bench", "dependent_launches", "graph_with_branches"])
def test_the_time_is_within_3_percent_or_3_us_of_cuda_events(tmp_path, name):
    from bench import gpu_times

    if name == "dependent_launches" and torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("dependent launch needs Hopper or later")
    by_events, by_tracepipe, _ = gpu_times.measure(getattr(gpu_times, name), tmp_path)
    assert by_tracepipe == pytest.approx(by_events, rel=0.03, abs=3)
