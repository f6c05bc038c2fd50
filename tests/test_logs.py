"""Each log format, and what CI, launchers and pytest wrap round its lines."""

import json
import random

import pytest
from builders import gist, printed, write_rounds

from tracepipe import TracepipeError, analyze
from tracepipe.errors import UnreadableError
from tracepipe.files.discovery import single_file
from tracepipe.logs.formats import log_formats
from tracepipe.logs.reader import read_log

NVFUSER = """\
Launch Parameters: BlockDim.x = 128, BlockDim.y = -1, BlockDim.z = -1, GridDim.x = 9, GridDim.y = -1, GridDim.z = -1
Arguments for fusion5:
Launch Parameters: BlockDim.x = 128, BlockDim.y = -1, BlockDim.z = -1, GridDim.x = 640, GridDim.y = -1, GridDim.z = -1
Arguments for fusion 5 group 2:
Inputs:
"""
WRAPPER = """\
Output code:
triton_poi_fused_add_0 = async_compile.triton('triton_poi_fused_add_0', '''
raise SystemExit("never run")
''')
triton_red_fused_sum_1 = async_compile.triton('triton_red_fused_sum_1', '''''')
def partition_0(args):
    extern_kernels.mm(a, b, out=c)
    triton_poi_fused_add_0.run(c, 4096)
    triton_red_fused_sum_1.run(c, 64)
class Runner:
    def call(self, args):
        self.partitions[0](args)
def benchmark_compiled_module():
    triton_red_fused_sum_1.run(c, 64)
Output code written to: out.py
"""
INDUCTOR = "".join(f"V0105 10:00:00.000000 41 graph.py:1] [0/0] [__output_code] {x}\n" for x in WRAPPER.splitlines())
DOT = r"""digraph dot {
"graph_1_node_0"[style="bold" shape="record" label="{KERNEL
| {ID | 0 (topoId: 1) | _Z6secondPf\<\<\<\{8,4,1\},128,0\>\>\>}
}"];
"graph_1_node_1"[style="bold" shape="record" label="{KERNEL
| {ID | 1 (topoId: 0) | first\<\<\<2,128,0\>\>\>}
}"];
"graph_1_node_1" -> "graph_1_node_0" [headlabel=0];
}
"""
FORMATS = {
    "print": ("[2026-01-05 10:00:00] ..launching kernels, _Z1fv\nnoise\nlaunching kernels, g\n", ["_Z1fv", "g"]),
    "nvFuser": (NVFUSER, ["nvfuser_*_f5_*_g2"]),
    "Inductor": (INDUCTOR, ["triton_poi_fused_add_0", "triton_red_fused_sum_1"]),
    "tritonparse": ('{"event_type":"compilation","name":"no"}\n{"event_type":"launch","name":"k","grid":[4]}\n', ["k"]),
    "DOT": (DOT, ["first", "_Z6secondPf"]),
    "ROCm": (":3:rocvirtual.cpp   :3000: 0123 us: [pid:7 tid: 0x7f00] ShaderName : _Z5scalePfi\n", ["_Z5scalePfi"]),
    "launch log": ('{"name": "f", "grid": [2]}\n{"name": "g"}\n', ["f", "g"]),
}
WRAPPINGS = {
    "bare": ("{}", None),
    "GitHub": ("test\tRun\t2026-01-05T10:00:00.1234567Z {}", None),
    "GitLab": ("2026-01-05T10:00:00.123456Z 01O \x1b[32m{}\x1b[0;m", None),
    "torchrun": ("[default3]:{}", 3),
    "torch logger": ("[rank3]:{}", 3),
    "Open MPI": ("[1,3]<stdout>:{}", 3),
    "srun": (" 3: {}", 3),
}


def sections(tmp_path, text, or_plain=False):
    (tmp_path / "x.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_log(single_file(str(tmp_path / "x.log")), log_formats(None), or_plain).sections


def launches(section):
    return [section.names[ord(code)] for code in section.sequence]


@pytest.mark.parametrize(("wrapping", "rank"), WRAPPINGS.values(), ids=WRAPPINGS)
@pytest.mark.parametrize(("text", "names"), FORMATS.values(), ids=FORMATS)
def test_every_format_in_every_wrapping(tmp_path, text, names, wrapping, rank):
    (section,) = sections(tmp_path, "".join(wrapping.format(line) + "\n" for line in text.splitlines()))
    assert (launches(section), section.rank) == (names, rank)


def test_gitlab_continues_a_line(tmp_path):
    stamp = "2026-01-05T10:00:00.123456Z 01O"
    (section,) = sections(tmp_path, f"{stamp} launching kernels, sca\n{stamp}+le\n")
    assert launches(section) == ["scale"]


def test_ranks_are_kept_apart(tmp_path):
    write_rounds(tmp_path / "rank0", "a b", "a b")
    write_rounds(tmp_path / "rank1", "a b", "a b")
    lines = [f"[rank{rank}]:{printed(name)}" for name in "abcabc" for rank in (0, 1) if (rank, name) != (0, "c")]
    (tmp_path / "run.log").write_text("".join(lines))
    assert [(each.rank, each.kernel) for each in analyze(tmp_path).finding_list] == [(1, "c")]


def test_captured_output_is_split_by_its_headings(tmp_path):
    text = "".join(f"____ test_x[{n}] ____\n---- Captured stdout call ----\n{printed(n)}" for n in "ab")
    assert [(each.title, launches(each)) for each in sections(tmp_path, text)] == [
        ("test_x[a]", ["a"]),
        ("test_x[b]", ["b"]),
    ]


def test_inductors_code_shows_a_fall_back_to_eager(tmp_path):
    compiled = write_rounds(tmp_path / "compiled", *["gemm triton_poi_fused_add_0 triton_red_fused_sum_1"] * 2)
    eager = write_rounds(tmp_path / "eager", *["gemm add sum"] * 2)
    for folder in (compiled, eager):
        (folder / "code.log").write_text(INDUCTOR)
    assert gist(analyze(compiled)) == []
    assert gist(analyze(eager)) == [("no_launch", "error", [0, 1], "triton_poi_fused_add_0")]


def test_a_launch_log_may_list_each_round(tmp_path):
    write_rounds(tmp_path, "a c", "a b", "a d")
    lines = [{"name": name, "round": number} for number, names in enumerate(["ac", "ab", "abd"]) for name in names]
    (tmp_path / "launches.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert gist(analyze(tmp_path)) == [("no_launch", "error", [2], "b")]


@pytest.mark.parametrize("option", ["logs", "expect"])
@pytest.mark.parametrize("text", ["a\n# why\nb\n", '["a", "b"]', '{"kernel": "a"}\n{"name": "b"}\n'])
def test_a_given_list_may_be_plain(tmp_path, option, text):
    (tmp_path / "list.txt").write_text(text)
    report = analyze(write_rounds(tmp_path / "run", "a", "a"), **{option: tmp_path / "list.txt"})
    assert gist(report) == [("no_launch", "error", [0, 1], "b")]


def test_a_print_of_ones_own_needs_a_pattern(tmp_path):
    run, log = write_rounds(tmp_path / "run", "a", "a"), tmp_path / "own.log"
    log.write_text("now running <a> on 0\nnow running <b> on 0\n" * 2)
    with pytest.raises(TracepipeError, match="--log-pattern"):
        analyze(run, logs=log)
    assert gist(analyze(run, logs=log, log_pattern="running <(.*)>")) == [("no_launch", "error", [0, 1], "b")]


@pytest.mark.parametrize("seed", range(20))
def test_a_mangled_log_is_read_or_refused(tmp_path, seed):
    rng = random.Random(seed)
    texts = [text.encode() for text, _ in FORMATS.values()]
    scraps = [b"\n", b"\0", b"\xff", b"[" * 3000, b"9" * 5000, b'"', b"\\ud800", b"[rank1]:", b"t.py::test_x[", b"-1"]
    for _ in range(25):
        data = bytearray(b"".join(rng.sample(texts, 2)))
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 30])] = rng.choice(scraps)
        try:
            found = sections(tmp_path, bytes(data), or_plain=True)
        except UnreadableError:
            continue
        assert all(all(launches(each)) for each in found)


def test_numbered_lines_are_no_ranks(tmp_path):
    (section,) = sections(tmp_path, "".join(f"{n % 3}: {printed(name)}" for n, name in enumerate("abc" * 4)))
    assert (section.rank, launches(section)) == (None, list("abc" * 4))
    in_step = "".join(f"{rank}: {printed(name)}" for name in "abc" for rank in range(8))
    assert [launches(each) for each in sections(tmp_path, in_step)] == [list("abc")] * 8


@pytest.mark.parametrize(
    "name",
    [
        "scale",
        "scale<float, 4>",
        "(anonymous namespace)::scale((anonymous namespace)::Tensor<float, 4>)",
        "void k<f(int)::{lambda()#1}::operator()() const::{lambda(int)#2}, (Mode)0, g<int> >(int, char*)",
        "std::enable_if<((4)>(2))&&((1)<(2)), void>::type scale<int>(float*)",
    ],
)
def test_what_follows_a_name_is_no_part_of_it(tmp_path, name):
    (section,) = sections(tmp_path, f"launching kernels, {name} token=secret (from <here>)\n")
    assert launches(section) == [name]


def test_rocms_graph_dump_has_its_grids_in_parentheses(tmp_path):
    dump = DOT.replace(r"\{8,4,1\},128", "(8,4,1),(128,1,1)").replace("2,128", "(2,1,1),(128,1,1)")
    (section,) = sections(tmp_path, dump)
    assert (launches(section), section.grids) == (["first", "_Z6secondPf"], [(2, 1, 1), (8, 4, 1)])


@pytest.mark.parametrize("more", [{}, {"event_type": "launch"}], ids=["launch log", "tritonparse"])
def test_a_launch_over_an_empty_grid_is_not_listed(tmp_path, more):
    lines = [{"name": name, "grid": grid} | more for name, grid in [("a", [4]), ("b", [0]), ("a", [4, 0])]]
    (section,) = sections(tmp_path, "\n".join(map(json.dumps, lines)))
    assert launches(section) == ["a"]


@pytest.mark.parametrize("tensor", ["Tensor: shape: {}, dtype: float", "Float {} (strides = [1], address = 0)"])
@pytest.mark.parametrize(
    ("outputs", "is_launched"), [([[0]], False), ([[8, 0], [0]], False), ([[0], [80]], True), ([[]], True)]
)
def test_nvfuser_skips_a_kernel_whose_outputs_are_all_empty(tmp_path, tensor, outputs, is_launched):
    lines = ["Arguments for fusion 1 group 0:", "Inputs:", tensor.format([0]), "Outputs:", *map(tensor.format, outputs)]
    lines += ["Intermediate global buffers:", tensor.format([4]), NVFUSER]
    (section,) = sections(tmp_path, "\n".join(lines))
    assert launches(section) == ["nvfuser_*_f1_*_g0"] * is_launched + ["nvfuser_*_f5_*_g2"]


SUBGRAPHS = """\
Output code:
triton_a = async_compile.triton('triton_a', '''
def triton_a(in_ptr0, xnumel, XBLOCK : tl.constexpr):
''')
triton_b = async_compile.triton('triton_b', '''
def triton_b(in_ptr0, ks0, xnumel, r0_numel, XBLOCK : tl.constexpr):
''')
own_0 = async_compile.triton('own', '')
def repeated_subgraph0(args):
    with torch.cuda._DeviceGuard(0):
        triton_b.run(buf0, 1, 8, 8, stream=stream0)
    return (buf0, )
def true_graph_0(args):
    buf0 = repeated_subgraph0(args)
def call(args):
    triton_a.run(buf0, 64, stream=stream0)
    {}
Output code written to: out.py
"""
CALLS = {
    "a repeated region": (["buf1 = repeated_subgraph0(args)"] * 3, "a b b b"),
    "a subgraph in a subgraph": (["(buf1,) = true_graph_0(args)"], "a b"),
    "cond": (["repeated_subgraph0(args)", "if buf0.item():", "    buf1 = true_graph_0(args)"], "a"),
    "while_loop": (["repeated_subgraph0(args)", "while should_loop:", "    repeated_subgraph0(args)"], "a"),
    "a size from the data": (["triton_b.run(buf0, 1, u0, 8, stream=stream0)"], "a"),
    "a size derived from one": (["triton_b_xnumel = 4*u0", "triton_b.run(buf0, 1, triton_b_xnumel, 8)"], "a"),
    "a dynamic size": (["triton_b_xnumel = 4*s0", "triton_b.run(buf0, 1, triton_b_xnumel, 8)"], "a b"),
    "a reduction over a size from the data": (["triton_b.run(buf0, u0, 1, u0)"], "a b"),
    "a user's grid from the data": (["own_0.run(buf0, (7 + u0) // 8, 1, 1)"], "a"),
    "a user's empty grid": (["own_0.run(buf0, 0, 1, 1)"], "a"),
    "a user's argument of 0": (["own_0.run(buf0, 0, 4, 1, 1)"], "a own"),
    "a function that calls itself": (["call(args)"], "a"),
}


@pytest.mark.parametrize(("lines", "sure"), CALLS.values(), ids=CALLS)
def test_inductors_code_lists_what_a_call_is_sure_to_launch(tmp_path, lines, sure):
    (section,) = sections(tmp_path, SUBGRAPHS.format("\n    ".join(lines)))
    assert [name.removeprefix("triton_") for name in launches(section)] == sure.split()


@pytest.mark.parametrize(
    "line", ["launching kernels, add at %d us", "ShaderName : add %d", '{"name": "add", "grid": [1], "ts": %d}']
)
def test_what_changes_from_line_to_line_is_not_kept(line):
    text = "".join(line % number + "\n" for number in range(3))
    (format_,) = (each for each in log_formats(None) if each.mark in text)
    assert len(set(format_.pick(text))) == 1
