"""The rules of automatic logging, on a stand-in for Triton. test_record_gpu.py holds them against the real one."""

import sys
from types import SimpleNamespace

import pytest

from tracepipe import log_launch
from tracepipe.recording.launch_log.launches import collect_launches


class CompiledKernel:
    def __init__(self, name):
        self.name = name

    def launch_metadata(self, grid, stream):
        return stream


@pytest.fixture(autouse=True)
def _triton(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton.compiler.compiler", SimpleNamespace(CompiledKernel=CompiledKernel))


def test_a_log_of_triton_launches_says_that_it_is_partial():
    original = CompiledKernel.launch_metadata
    with collect_launches() as launches:
        assert CompiledKernel("scale").launch_metadata((4, 2), "stream") == "stream"
        CompiledKernel("empty").launch_metadata((0,), None)

    assert [(each.name, each.grid) for each in launches] == [("scale", (4, 2)), ("*", None)]
    assert CompiledKernel.launch_metadata is original


def test_a_kernel_that_its_executor_logs_is_not_logged_twice():
    with collect_launches() as launches:
        log_launch("scale")
        CompiledKernel("scale").launch_metadata((4,), None)

    assert [each.name for each in launches] == ["scale"]


def test_inductors_static_launcher_is_seen_though_its_kernel_was_bound_before():
    launcher = pytest.importorskip("torch._inductor.runtime.static_triton_launcher")

    native_calls = []
    kernel = object.__new__(launcher.StaticallyLaunchedCudaKernel)
    vars(kernel).update(
        name="triton_poi_0",
        device_agnostic=False,
        launch_pdl=False,
        _has_tensordesc=False,
        global_scratch_size=0,
        function=7,
        num_warps=4,
        shared=0,
        arg_tys="",
        has_global_scratch=False,
        has_profile_scratch=False,
        C_impl=SimpleNamespace(_launch_kernel=lambda *arguments: native_calls.append(arguments)),
    )
    run = kernel.run

    run(8, 1, 1, 0)
    with collect_launches() as launches:
        run(8, 1, 1, 0)

    assert [(each.name, each.grid) for each in launches] == [("triton_poi_0", (8, 1, 1)), ("*", None)]
    assert native_calls == [native_calls[0]] * 2
