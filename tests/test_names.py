import pytest

from tracepipe.names import demangled, kernel_label, listed_names, short_name, stable_name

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


def test_kernels_with_the_same_short_name_have_different_labels():
    names = [
        *(ELEMENTWISE.format(f"FillFunctor<{kind}>") for kind in ("int", "float")),
        *(f"{'x' * 60}{n}{'y' * 60}" for n in "12"),
        *("f", "f(int)", "f(float)", "a::f(int)"),
    ]
    labels = set(map(kernel_label, names))
    assert len(labels) == len(names)
    assert max(map(len, labels)) == 72


def test_a_label_does_not_depend_on_the_kernels_beside_it():
    half, single = "void gemm<half>(int)", "void gemm<float>(int)"
    assert listed_names([half, single]) == f"{listed_names([half])} and {listed_names([single])}"


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("void gemm<float>(int)", "gemm#55e99"),
        ("triton_poi_fused_add_0", "triton_poi_fused_add_0"),
        ("nvf::nvfuser_pointwise_f3_c1_r0_g4(nvf::Tensor<float, 2>)", "nvfuser_pointwise_f3_c1_r0_g4"),
    ],
)
def test_only_a_label_that_could_mean_another_kernel_has_a_hash(name, label):
    assert kernel_label(name) == label


def test_a_name_that_only_looks_mangled_stays():
    assert [demangled(name) for name in ("_Z1fv", "_Z1fv.kd", "_Zebra")] == ["f()", "f()", "_Zebra"]


def test_ids_that_change_between_runs_are_dropped():
    assert stable_name("nvfuser_pointwise_f3_c1_r0_g4") == stable_name("nvfuser_pointwise_f9_c2_r1_g4")
    assert stable_name("nvfuser_pointwise_f3_c1_r0_g4") != stable_name("nvfuser_pointwise_f3_c1_r0_g5")
    assert stable_name("triton_poi_fused_add_3") == stable_name("triton_poi_fused_add_12")
    assert stable_name("gemm_128") != stable_name("gemm_256")
