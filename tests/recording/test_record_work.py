"""Which sessions are rounds of one benchmark. A session is spelled as its launches, such as `add:4 ?mul -neg`.

`name:grid` was recorded, `?name` left only its call, and `-name` left neither call nor record.
"""

import json
from types import SimpleNamespace

import pytest
from builders import events, write_trace

from tracepipe.recording.scripts.work import find_benchmark, read_work


@pytest.fixture
def work(tmp_path):
    def read(launches, with_host=True, graph=None, precision=None, steps=0):
        events, host = [], []
        for index, launch in enumerate(launches.split() * max(1, steps)):
            name, _, grid = launch.lstrip("?-").partition(":")
            common = {"ph": "X", "ts": index, "dur": 1, "args": {"correlation": 1 if graph else index + 1}}
            host += [name] * (with_host and not graph)
            if launch[0] != "-" and not (graph and index):
                events.append(
                    common | {"cat": "cuda_runtime", "name": "cudaGraphLaunch" if graph else "cuLaunchKernel"}
                )
            if launch[0] not in "?-":
                events.append(
                    common | {"cat": "kernel", "name": name, "args": common["args"] | {"grid": [int(grid or 1)]}}
                )
        events += [
            {"ph": "X", "cat": "user_annotation", "name": f"ProfilerStep#{n}", "ts": n, "dur": 1} for n in range(steps)
        ]
        path = tmp_path / "round.json"
        path.write_text(json.dumps({"traceEvents": events}))
        session = SimpleNamespace(use_device="cuda", kineto_results=SimpleNamespace(events=list))
        return read_work(path, session, host, [graph] * bool(graph), precision or {})

    return read


@pytest.mark.parametrize(
    ("first", "second", "with_host", "is_same"),
    [
        ("add mul", "mul add", True, True),
        ("add mul", "add ?mul", True, True),
        ("add mul", "add ?mul", False, True),
        ("?add mul", "add ?mul", False, True),
        ("add mul", "?add ?mul", False, True),
        ("add mul", "add -mul", True, True),
        ("add mul", "-add -mul", True, True),
        ("add mul", "add", True, False),
        ("add mul", "add", False, False),
        ("add", "add add", True, False),
        ("add", "mul", False, False),
        ("add:4", "add:8", True, False),
        ("add:4 mul:4", "add:8 ?mul:8", True, False),
        ("add mul", "add ?neg", True, False),
    ],
)
def test_a_loss_makes_no_new_benchmark_but_other_work_does(work, first, second, with_host, is_same):
    first, second = work(first, with_host), work(second, with_host)
    assert [find_benchmark([first], second), find_benchmark([second], first)] == [0 if is_same else None] * 2


def test_a_graph_that_lost_nodes_differs_from_a_smaller_graph(work):
    known = [work("add mul", graph="forward and backward")]
    assert find_benchmark(known, work("add -mul", graph="forward and backward")) == 0
    assert find_benchmark(known, work("add mul", graph="captured again")) == 0
    assert find_benchmark(known, work("add", graph="forward")) is None


def test_an_equal_benchmark_is_preferred_and_else_the_latest(work):
    known = [work("add:4 mul:4"), work("add:8 mul:8"), work("?add ?mul")]
    assert find_benchmark(known, work("add:4 mul:4")) == 0
    assert find_benchmark(known[:2], work("?add ?mul")) == 1


def test_a_scheduled_session_may_hold_fewer_steps(work):
    assert find_benchmark([work("add mul", steps=3)], work("add mul", steps=2)) == 0


def test_other_precision_flags_make_another_benchmark(work):
    assert find_benchmark([work("gemm", precision={"allow_tf32": "true"})], work("gemm")) is None


def test_a_session_whose_tracing_failed_is_not_dropped_as_idle(work):
    assert not work("-add", with_host=False).is_idle


def test_timing_loops_of_any_length_are_rounds_of_one_benchmark(tmp_path):
    def loop(kernel, calls):
        path = write_trace(tmp_path / "loop.json", events(f"FillFunctor<int>:80 {kernel} " * calls))
        return read_work(
            path, SimpleNamespace(use_device="cuda", kineto_results=SimpleNamespace(events=list)), [], [], {}
        )

    known = [loop("a", 3), loop("b", 4)]
    assert [find_benchmark(known, loop(kernel, 5)) for kernel in "abc"] == [0, 1, None]
