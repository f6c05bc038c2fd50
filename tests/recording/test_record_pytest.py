import re

import pytest

PEDANTIC = "test_pedantic[executor='a/b'-size=[8_64]]"
PYTEST = ["-m", "pytest", "-p", "no:cacheprovider"]


@pytest.fixture(scope="module")
def run(tmp_path_factory, python, recordings):
    folder = tmp_path_factory.mktemp("harness")
    result = python(folder, *PYTEST, "harness.py", "--tracepipe=out", "--tracepipe-timeout=200", "-rA")
    return folder / "out", result.stdout, recordings(folder / "out")


def test_only_the_broken_tests_fail_and_only_they_are_unfinished(run, unfinished):
    out, printed, found = run
    broken = {"test_broken_target", "test_broken_by_a_profiler_round_it_all"}
    assert set(re.findall(r"^FAILED .*?::(\w+)", printed, re.M)) == broken
    assert "2 failed, 10 passed, 1 skipped" in printed
    assert "a torch.profiler session spans several rounds" in printed
    assert {finding.benchmark.rpartition("::")[2] for finding in unfinished(out)} == broken
    assert found["test_broken_target"].manifest["progress"] == {"round": 1, "phase": "running"}
    assert "test_skips" not in found


def test_pedantic_rounds_hold_no_warm_up_or_set_up(run):
    folder = run[2][PEDANTIC]
    assert (folder.counts("aten::neg"), folder.counts("aten::exp")) == ([1, 1, 1], [0, 0, 0])
    assert [folder.text(f"round_00{number}.log") for number in range(3)] == ["call 2\n", "call 3\n", "call 4\n"]
    assert folder.manifest["params"] == {"size": "[8, 64]", "dtype": "torch.float32"}
    assert (folder.manifest["io_bytes"], folder.manifest["flops"]) == (32, None)


def test_a_round_of_several_iterations_says_so(run):
    folder = run[2]["test_iterations"]
    assert folder.counts("aten::neg") == [3, 3]
    assert (folder.manifest["params"], folder.manifest["flops"]) == ({"iterations": "3"}, 300)


def test_plain_rounds_are_capped_and_hold_one_call_each(run):
    assert run[2]["test_plain"].counts("aten::neg") == [1] * 20
    assert run[2]["test_plain_with_warm_up"].counts("aten::neg") == [1]


@pytest.mark.parametrize("variant", ["0-False", "0-True", "1-False", "1-True"])
def test_a_timer_that_profiles_lends_its_sessions(run, variant):
    folder = run[2][f"test_own_timer[{variant}]"]
    assert (folder.counts("aten::neg"), folder.counts("aten::exp")) == ([1, 1, 1], [0, 0, 0])


def test_native_output_is_kept_and_pytest_still_captures_it(run):
    _, printed, found = run
    line = "launching kernels, vectorized_elementwise_kernel\n"
    assert [found["test_native_print"].text(f"round_00{number}.log") for number in range(2)] == [line, line]
    assert line * 3 in printed
    assert "call 4\n" in printed


def test_the_verdict_is_in_the_summary(run):
    summary = run[1].partition("= tracepipe =")[2]
    assert "test_iterations" in summary
    assert "tracepipe analyze out" in summary


def test_the_cap_can_be_set_and_output_needs_no_capture(tmp_path, python, recordings):
    result = python(tmp_path, *PYTEST, "harness.py", "-sk", "pedantic", "--tracepipe=out", "--tracepipe-rounds=2")

    assert result.returncode == 0
    folder = recordings(tmp_path / "out")[PEDANTIC]
    assert (len(folder.traces), folder.text("round_001.log"), folder.manifest["progress"]) == (2, "call 3\n", None)
    assert re.findall(r"call (\d)", result.stdout) == list("01234")


def test_without_the_flag_nothing_heavy_is_imported_or_changed(tmp_path, python):
    (tmp_path / "test_light.py").write_text(
        "import sys\n"
        "def test_light(benchmark):\n"
        "    benchmark.pedantic(int)\n"
        "    assert '_make_runner' not in vars(benchmark)\n"
        "    assert 'tracepipe.recording.pytest_plugin' in sys.modules\n"
        "    assert not {'torch', 'numpy', 'msgspec', 'polars'} & sys.modules.keys()\n"
    )
    result = python(tmp_path, *PYTEST, "-p", "tracepipe", "-p", "benchmark", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert result.returncode == 0, result.stdout
    assert "= tracepipe =" not in result.stdout


@pytest.mark.parametrize(
    ("option", "code", "words"),
    [
        ("--tracepipe-rounds=0", 4, "must be at least 1"),
        ("-pno:benchmark", 4, "needs torch and the pytest-benchmark plugin"),
        ("--benchmark-disable", 5, "Nothing was recorded"),
    ],
)
def test_a_run_that_cannot_record_says_why(tmp_path, python, option, code, words):
    result = python(tmp_path, *PYTEST, "--tracepipe=out", option)
    assert result.returncode == code
    assert words in result.stdout + result.stderr
