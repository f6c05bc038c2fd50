"""A message names what it can, and its advice follows the evidence."""

import json

import pytest
from builders import events, write_rounds, write_trace

from tracepipe import analyze
from tracepipe.model import Doubt


def only_finding(folder):
    (finding,) = analyze(folder).finding_list
    return finding


@pytest.mark.parametrize(
    ("rounds", "metadata", "advice"),
    [
        (["?a b"], {"cupti_version": 26}, "upgrade to CUDA 13.1"),
        (["?a b"], {"cupti_version": 130100}, "before the start of the recording"),
        (["?a b"], {"hip_runtime_version": 60443483}, "before the start of the recording"),
        (["a ?b c"], {}, "Likely the launch failed"),
        (["a ?b"], {}, "after the profiler stopped"),
        (["a ?b |"], {}, "The round was synchronised, so the launch likely failed"),
        (["[a,b,c]", "[a,?b,c]"], {}, "lost nodes of a graph's replay: record again"),
        (["a b", "?a ?b"], {}, "Device tracing likely failed"),
        (["?a ?b"] * 2, {}, "Work was launched"),
        (["a b", "a"], {}, "ProfilerActivity.CPU"),
        (["a@mm b", "a@mm"], {}, "a log that lists each round's launches"),
        (["[a,b]", "[a]"], {}, "synchronise after each replay"),
        (["[a,b] |", "[?a,b] |"], {}, "To settle it, save the graph's dump"),
        (["c [a]", "c"], {}, "ProfilerActivity.CPU"),
        (["!a !b", "!a"], {}, "launch calls left in"),
        (["a ~copy", "a"], {"log": "a a"}, "a log of its own"),
    ],
)
def test_advice(tmp_path, rounds, metadata, advice):
    finding = only_finding(write_rounds(tmp_path, *rounds, **metadata))
    assert advice in finding.advice
    assert finding.message.endswith(finding.advice)


@pytest.mark.parametrize("call", ["hipLaunchKernel", "urEnqueueKernelLaunch"])
def test_no_cuda_advice_on_other_platforms(tmp_path, call):
    trace = [each | {"name": call} if each["cat"] == "cuda_runtime" else each for each in events("?a b")]
    assert "CU" not in only_finding(write_trace(tmp_path / "trace.json", trace)).message


def test_kernels_that_end_after_the_synchronise_blame_the_clock(tmp_path):
    trace = [each | {"ts": each["ts"] + 1500} if each["cat"] == "kernel" else each for each in events("a ?b |")]
    assert "the device's clock is off" in only_finding(write_trace(tmp_path / "trace.json", trace)).advice


def test_the_recorders_manifest_shows_that_device_tracing_was_asked_for(tmp_path):
    write_rounds(tmp_path, "@mm")
    assert "ProfilerActivity" in only_finding(tmp_path).message
    manifest = {"tracepipe_manifest": 1, "name": "x", "environment": {"gpu": "H100"}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert "another profiler was using" in only_finding(tmp_path).message


def test_the_operator_names_what_nothing_else_can(tmp_path):
    report = analyze(write_rounds(tmp_path, ["?a@aten::sin", "b"]))
    assert "1 of 2 launches is missing: the kernel launched by aten::sin (launch 1)." in report.finding_list[0].message
    assert report.benchmarks[0].rounds[0].differences[0].operator == "aten::sin"


def test_a_lost_copy_is_called_a_copy(tmp_path):
    assert "the copy launched by copy_" in only_finding(write_rounds(tmp_path, "a ?~copy@copy_")).message


def test_a_doubt_gives_each_reading_and_what_would_settle_it(tmp_path):
    report = analyze(write_rounds(tmp_path, "a", "a b", "a"))
    (finding,), (benchmark,) = report.finding_list, report.benchmarks
    assert finding.message == (
        "Rounds 0 and 2: 1 of 2 launches may be missing: b (launch 2). Other rounds or replays have it, but nothing "
        "shows whether it was lost or never launched. If it was lost, the time is that of the complete rounds, "
        "30.0 us, as shown. If not, the shorter work takes 10.0 us, and the median of all rounds is 10.0 us. "
        "To settle it, record with ProfilerActivity.CPU too, or save the executor's log beside the traces."
    )
    assert (finding.in_doubt, finding.compared_rounds, benchmark.doubt, report.ok) == (
        True,
        [1],
        Doubt(10_000, 30_000),
        True,
    )


@pytest.mark.parametrize(
    ("round_", "metadata", "doubt", "words"),
    [
        ("!d a", {}, Doubt(10_000, 50_000), "If it was the warm-up, the time is 10.0 us"),
        ("a |300", {}, Doubt(10_000, 310_000), "such as kernels launched by a kernel, the time is up to 310.0 us"),
        ("[a,?x:198,a]", {}, Doubt(20_000, 220_000), "nothing is recorded for 200.0 us inside a graph's replay"),
        ("[a]", {"cupti_version": 26}, Doubt(10_000, None), "longer by an unknown amount"),
    ],
)
def test_the_range_of_a_doubtful_time(tmp_path, round_, metadata, doubt, words):
    report = analyze(write_rounds(tmp_path, round_, round_, **metadata))
    assert report.benchmarks[0].doubt == doubt
    assert words in report.finding_list[0].message


def test_witnesses_that_disagree_are_both_quoted(tmp_path):
    message = only_finding(write_rounds(tmp_path, "7[a,b,c]", "7[a,c]")).message
    assert "conflicts: another replay with the same graph id has it, but the absent nodes could not" in message


def test_the_excerpt_sets_a_loss_beside_a_sound_round(tmp_path):
    head = "a:1 " * 9
    excerpt = analyze(write_rounds(tmp_path, head + "a:2 b c:3", head + "a:4 ?b c:5")).benchmarks[0].excerpt
    lengths = [
        (each.kernel, *(side and side.duration_ns for side in (each.recorded, each.sound))) for each in excerpt.slots
    ]
    assert (excerpt.round, excerpt.sound_round) == (1, 0)
    assert lengths[-3:] == [("a", 4000, 2000), ("b", None, 20_000), ("c", 5000, 3000)]
