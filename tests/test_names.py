import pytest

from tracepipe.names import demangled, short_name, short_names, stable_name

ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::{}, std::array<char*, 1ul> >(int)"


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("(anonymous namespace)::f((anonymous namespace)::Tensor<int, 4>)", "f"),
        (ELEMENTWISE.format("FillFunctor<int>"), "vectorized_elementwise_kernel<FillFunctor>"),
        (ELEMENTWISE.format("clamp(int)::{lambda()#1}"), "vectorized_elementwise_kernel<clamp>"),
        ("Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD (Pageable -> Device)"),
    ],
)
def test_short_name(name, short):
    assert short_name(name) == short


def test_short_names_stay_distinct_at_any_width():
    names = [ELEMENTWISE.format(f"FillFunctor<{kind}>") for kind in ("int", "float")] + [
        f"{'x' * 40}{n}{'y' * 40}" for n in "12"
    ]
    for width in (16, 30, 100):
        shorts = set(short_names(names, width).values())
        assert len(shorts) == 4
        assert max(map(len, shorts)) <= width


def test_a_name_that_only_looks_mangled_stays():
    assert [demangled(name) for name in ("_Z1fv", "_Z1fv.kd", "_Zebra")] == ["f()", "f()", "_Zebra"]


def test_ids_that_change_between_runs_are_dropped():
    assert stable_name("nvfuser_pointwise_f3_c1_r0_g4") == stable_name("nvfuser_pointwise_f9_c2_r1_g4")
    assert stable_name("nvfuser_pointwise_f3_c1_r0_g4") != stable_name("nvfuser_pointwise_f3_c1_r0_g5")
    assert stable_name("triton_poi_fused_add_3") == stable_name("triton_poi_fused_add_12")
    assert stable_name("gemm_128") != stable_name("gemm_256")
