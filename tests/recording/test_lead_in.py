"""The lead-in's logic, with a stand-in for a device whose sessions lose their first `loses` kernels."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch

import tracepipe
from tracepipe.recording.profiler import devices, sessions
from tracepipe.recording.profiler import lead_in as module


@pytest.fixture
def device(monkeypatch):
    device = SimpleNamespace(loses=0, spared=[], now=0, launched=[], probes=0, in_use=[0])

    def count_kept(size, in_use):
        device.probes += 1
        return None if device.loses is None else size if device.probes in device.spared else max(0, size - device.loses)

    def launch(size, in_use):
        assert not sessions.is_profiling()
        device.launched.append(size)

    monkeypatch.setattr(module, "_protector", module._Protector())
    monkeypatch.setattr(module, "_devices_to_protect", lambda session: device.in_use)
    monkeypatch.setattr(module, "devices", SimpleNamespace(in_use=lambda: device.in_use, watch_captures=nullcontext))
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: device.now))
    monkeypatch.setattr(module, "_count_kept", count_kept)
    monkeypatch.setattr(module, "_launch", launch)
    yield device
    module._protector._hooks.close()


def profile():
    with torch.profiler.profile():
        pass


def test_the_size_follows_the_loss_and_is_measured_again_after_a_pause(device):
    tracepipe.protect()
    for device.now, device.loses in ((0, 3), (2, 50), (2.1, 50), (9, 1000), (20, 0)):
        profile()
    assert device.launched == [67, 67, 114, 1064, 1064]


@pytest.mark.parametrize("spared", [1, 2])
def test_a_probe_that_was_spared_hides_no_loss(device, spared):
    device.loses, device.spared = 10, [spared]
    tracepipe.protect()
    profile()
    assert device.launched == [74]


@pytest.mark.parametrize(
    ("loses", "size", "expected"),
    [
        (5, None, (69, True)),
        (5, 100, (100, False)),
        (5, 0, None),
        (None, None, (64, False)),
        (10**6, None, (64, False)),
    ],
    ids=["measured", "fixed", "none", "tracing fails", "beyond the most"],
)
def test_the_manifest_and_the_traces_say_whether_it_was_enough(tmp_path, device, recorded, loses, size, expected):
    device.loses = loses
    folder = recorded(tracepipe.record(torch.ones(1).neg, tmp_path, rounds=2, lead_in=size))
    noted = [
        folder.manifest["lead_in"],
        *(json.loads(each.read_text()).get("tracepipe_lead_in") for each in folder.traces),
    ]
    assert [each and tuple(each.values()) for each in noted] == [expected] * 3
    assert (device.probes > 0) == (size is None)


def test_a_device_that_a_round_begins_to_use_was_not_covered(tmp_path, device, recorded):
    folder = tracepipe.record(lambda: setattr(device, "in_use", [0, 1]), tmp_path, rounds=2, warmup=0)
    assert recorded(folder).manifest["lead_in"] == {"launches": 64, "is_enough": False}


def test_record_has_its_own_size_and_leaves_protection_as_it_was(tmp_path, device):
    start = sessions.Session._start_trace
    tracepipe.record(torch.ones(1).neg, tmp_path, rounds=1, lead_in=5)
    assert sessions.Session._start_trace is start
    tracepipe.record(lambda: tracepipe.protect(7), tmp_path, rounds=2, warmup=0, lead_in=5)
    profile()
    tracepipe.record(torch.ones(1).neg, tmp_path, rounds=1)
    assert device.launched == [5, 5, 5, 7, 7]


def test_a_lead_in_that_fails_leaves_the_session_running(device, monkeypatch, capsys):
    monkeypatch.setattr(module, "_launch", None)
    tracepipe.protect()
    with torch.profiler.profile() as profiler:
        torch.ones(1).neg()
    assert "aten::neg" in [row.key for row in profiler.key_averages()]
    assert "has no lead-in" in capsys.readouterr().err


@pytest.mark.parametrize(("is_capturing", "traces_cuda", "expected"), [(0, 1, [0]), (1, 1, []), (0, 0, [])])
def test_only_a_session_that_traces_the_device_outside_a_capture_gets_one(
    monkeypatch, is_capturing, traces_cuda, expected
):
    monkeypatch.setattr(devices, "in_use", lambda: [0])
    monkeypatch.setattr(devices, "is_capturing", lambda: is_capturing)
    session = SimpleNamespace(kineto_activities=[torch.profiler.ProfilerActivity.CUDA] * traces_cuda)
    assert module._devices_to_protect(session) == expected


@pytest.mark.parametrize("size", [-1, 1.5, True, "64"])
def test_a_size_must_be_a_count(size):
    with pytest.raises(tracepipe.TracepipeError, match="number of launches"):
        tracepipe.protect(size)


def test_a_capture_on_any_thread_is_seen(monkeypatch):
    class Graph:
        capture_begin = capture_end = lambda graph, **options: None

    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    with devices.watch_captures():
        (graph := Graph()).capture_begin(capture_error_mode="thread_local")
        assert devices.is_any_capturing()
        graph.capture_end()
        assert not devices.is_any_capturing()
