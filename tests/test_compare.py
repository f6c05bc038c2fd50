import json
import random

import pytest
from builders import SAMPLES, tracepipe_command, write_rounds
from scipy.stats import mannwhitneyu

from tracepipe import TracepipeError, analyze, compare, compare_variants, render
from tracepipe.comparing.mann_whitney import p_different, p_less

COMPILED, EAGER = SAMPLES / "attention_compiled", SAMPLES / "attention_after_flop_counter"


def run(folder, launches, rounds=5, **metadata):
    """Rounds that differ by a nanosecond each."""
    return write_rounds(folder, *[f"{launches} z:{1 + number / 1000}" for number in range(rounds)], **metadata)


@pytest.mark.parametrize("spread", [3, 20, 10**9], ids=["many ties", "few ties", "no ties"])
def test_p_values_agree_with_scipy(spread):
    rng = random.Random(spread)
    for _ in range(100):
        first, second = ([rng.randrange(spread) for _ in range(rng.choice([4, 5, 8, 9, 30]))] for _ in range(2))
        assert p_different(first, second) == pytest.approx(mannwhitneyu(first, second).pvalue)
        assert p_less(first, second) == pytest.approx(mannwhitneyu(first, second, alternative="less").pvalue)


def test_a_real_fall_back_to_eager():
    result = tracepipe_command("compare", COMPILED, EAGER, "--format", "json")
    (pair,) = json.loads(result.stdout)["comparisons"]
    assert (result.returncode, pair["verdict"], round(pair["ratio"], 2)) == (1, "slower", 1.27)
    assert [each["kind"] for each in pair["patterns"]] == ["fell_back"]
    assert sum(each["delta_ns"] for each in pair["kernels"]) == pair["new"]["time_ns"] - pair["base"]["time_ns"]
    assert [each.kind for each in compare(EAGER, COMPILED).comparisons[0].patterns] == ["fused"]


def test_kernels_explain_the_change_whatever_their_ids(tmp_path):
    base = run(tmp_path / "base", "nvfuser_pointwise_f3_c1_r0_g4:10 triton_poi_fused_add_0:50 c:30 d:7")
    new = run(tmp_path / "new", "nvfuser_pointwise_f8_c2_r1_g4:50 triton_poi_fused_add_3:45 c:30 e:20")
    changes = [
        (each.name[:7], each.change, each.delta_ns // 1000) for each in compare(base, new).comparisons[0].kernels
    ]
    assert changes[:5] == [
        ("nvfuser", "slower", 40),
        ("e", "added", 20),
        ("d", "removed", -7),
        ("triton_", "faster", -5),
        ("c", "same", 0),
    ]


def test_a_lost_kernel_is_no_speed_up(tmp_path):
    sound, lossy = run(tmp_path / "sound", "a b"), run(tmp_path / "lossy", "a ?b")
    forward, backward = compare(sound, lossy), compare(lossy, sound)
    (pair,) = forward.comparisons
    assert (pair.verdict, pair.ratio, pair.kernels) == ("inconclusive", None, [])
    assert (forward.ok, backward.ok) == (False, False)
    assert compare(write_rounds(tmp_path / "mixed", "a b z:1", "a ?b z:1"), sound).ok
    assert "missing (unrecorded) in BASE" in render(backward, "markdown")


def test_benchmarks_pair_by_name_and_the_others_are_listed(tmp_path):
    for name in ("base/top/x", "base/top/gone", "new/x", "new/fresh"):
        run(tmp_path / name, "a")
    comparison = compare(tmp_path / "base", tmp_path / "new")
    assert [(each.name, each.verdict) for each in comparison.comparisons] == [("x", "same")]
    assert "Only in BASE: top/gone.\nOnly in NEW: fresh." in render(comparison)


def test_ranks_pair_with_their_like(tmp_path):
    for name, launches in {"base/rank0": "a", "base/rank1": "a", "new/rank0": "a", "new/rank1": "a:12"}.items():
        run(tmp_path / name, launches)
    pairs = compare(tmp_path / "base", tmp_path / "new").comparisons
    assert [(each.rank, each.verdict) for each in pairs] == [(0, "same"), (1, "slower")]


def test_a_flush_is_named_and_can_be_ignored_in_a_saved_report(tmp_path):
    base, new = run(tmp_path / "base", "a"), run(tmp_path / "new", "FillFunctor<int>:80 a")
    analyze(new, out=tmp_path / "out")
    saved = tmp_path / "out/report.json"
    assert [each.kind for each in compare(base, saved).comparisons[0].patterns] == ["flush"]
    assert compare(base, saved, ignore="Fill").comparisons[0].ratio == 1
    assert compare(analyze(new, ignore="Fill"), new).comparisons[0].ratio == 1


def test_another_span_and_another_gpu_are_named(tmp_path):
    base = write_rounds(tmp_path / "base", *["a b"] * 4, deviceProperties=[{"name": "H100"}])
    new = write_rounds(tmp_path / "new", *["[a,b]"] * 4, deviceProperties=[{"name": "H200"}])
    (pair,) = compare(base, new).comparisons
    assert (pair.verdict, [each.kind for each in pair.patterns]) == ("same", ["span", "environment"])
    assert "H100 to H200" in pair.patterns[1].message


@pytest.mark.parametrize(("options", "code"), [([], 1), (["--threshold", "50%"], 0), (["--fail-on", "never"], 0)])
def test_exit_code(options, code):
    assert tracepipe_command("compare", COMPILED, EAGER, *options).returncode == code


def test_variants_side_by_side(tmp_path):
    for name, launches in {
        "'eager'-size=[8_64]": "a:99",
        "'fused'-size=[8_64]": "a:49",
        "'eager'-size=2": "a:9",
    }.items():
        run(tmp_path / f"test_x[executor={name}]", launches)
    result = tracepipe_command("compare", tmp_path, "--by", "executor", "--baseline", "fused")
    assert result.returncode == 0
    assert result.stdout.splitlines()[2:] == [
        "Benchmark              fused             eager",
        "test_x[size=2]                         10.0 us",
        "test_x[size=[8_64]]  50.0 us  100.0 us (2.00x)",
    ]
    with pytest.raises(TracepipeError, match="executor, size and test"):
        compare_variants(tmp_path, "dtype")


def test_variants_by_the_tests_name(tmp_path):
    run(tmp_path / "test_eager[8]", "a:19")
    run(tmp_path / "test_fused[8]", "a:9")
    (row,) = compare_variants(tmp_path, "test").rows
    assert (row.name, round(row.cells["test_fused"].ratio, 2)) == ("*[8]", 0.5)


WHOLE, SHORT = ["a:100 b:100"] * 4, ["a:100"] * 6
DOUBTS = {
    "BASE may have done less work": (WHOLE + SHORT, SHORT, {}, "inconclusive"),
    "NEW may have done less work": (SHORT, WHOLE + SHORT, {}, "inconclusive"),
    "equal only if BASE lost kernels": (WHOLE + SHORT, WHOLE, {}, "inconclusive"),
    "faster by either reading": (WHOLE + SHORT, ["a:50"] * 4, {}, "faster"),
    "slower by either reading": (["a:50"] * 4, WHOLE + SHORT, {}, "slower"),
    "one short round changes nothing": (WHOLE * 2 + SHORT[:1], WHOLE, {}, "same"),
    "NEW may have lost its head": (WHOLE, ["[?a:100,b:100]"] * 4, {"cupti_version": 26}, "inconclusive"),
    "slower even if it did not": (SHORT, ["[a:100,b:100]"] * 4, {"cupti_version": 26}, "slower"),
}


@pytest.mark.parametrize(("base", "new", "metadata", "verdict"), DOUBTS.values(), ids=DOUBTS)
def test_a_verdict_never_rests_on_kernels_in_doubt(tmp_path, base, new, metadata, verdict):
    comparison = compare(write_rounds(tmp_path / "base", *base), write_rounds(tmp_path / "new", *new, **metadata))
    assert comparison.comparisons[0].verdict == verdict
    assert "(doubtful)" in render(comparison)
