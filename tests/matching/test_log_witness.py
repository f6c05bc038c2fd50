"""A log proves a loss or explains a difference, and one that lists just what ran is never an error."""

import json
import random

import pytest
from builders import doubted, gist, lost, printed, steps, verdict, write_rounds, write_trace

from tracepipe import analyze

A, B = "a b", "a b c d"


def short(rounds, kernel):
    return lost(rounds, kernel, "no_launch")


def unsure(rounds, kernel):
    return doubted(rounds, kernel, "no_launch")


CASES = {
    "periodic work": ([A, A, B, A, A, B], f"{A} {A} {B} " * 9, []),
    "work in turn": ([A, B, A, B], f"{A} {B} " * 9, []),
    "warm-up of the fuller kind": ([B, A, A, B], f"{B} " * 6 + f"{A} {A} {B}", []),
    "the log ends with the last round": ([B, "a c", A], f"x {B} a c {A}", []),
    "teardown may hide the last round's tail": ([B, "a e", A], f"{B} a e {B}", [unsure([2], "c")]),
    "the log starts with the first round": (["c d", "a e", B], f"c d a e {B} x", []),
    "warm-up may hide the first round's head": (["c d", "a e", B], f"{B} a e {B}", [unsure([0], "a")]),
    "steady work that lost its first head": (["c d", B, B], f"{B} " * 3, [short([0], "a")]),
    "steady work that lost its last tail": ([B, B, A], f"{B} " * 3, [short([2], "c")]),
    "a short last step that the log has too": ([B, B, A], f"{B} " * 4 + A, [unsure([2], "c")]),
    "a log with no room for more": ([B, B, A], f"x {B} {B} {A}", []),
    "fewer repeats, in a log that could hold more": ([f"{A} {A}", A, f"{A} {A}"], f"{A} " * 9, [unsure([1], "a")]),
    "fewer repeats, in a log of just those": ([f"{A} {A}", A, f"{A} {A}"], f"{A} " * 5, []),
    "repeats have no edges": ([f"x {A}", f"{A} {A}", A, f"{A} {A}"], "x " + f"{A} " * 9, [unsure([2], "x")]),
    "other steps ran between the sessions": (["a@mm b c d", "a b"], f"{B} {B} {A} {B} {B} x", []),
    "without operators, that is a doubt": ([B, B, A, B], f"{B} {A} {B} {B} {B} {B}", [unsure([2], "c")]),
    "a loss in work that varies": (["a b c d e", "f g i j", "a f"], "a b c d e f g h i j a f", [short([1], "h")]),
    "a loss of a quarter": (["a b", "c d e f g h k l"], "x a b c d e f g h i j k l", [short([1], "i")]),
    "more than that is other work": (["a b", "c d e f g h l"], "x a b c d e f g h i j l", []),
    "a gap in work that varies": (["a b", "c ?d ?e f", "g"], "a b c d e f g", [lost([1], "d")]),
    "threads reorder work that varies": (["a b c d e", "g f"], "a b c x d e b a c d e f g", []),
    "and other steps ran between": (["a b c d e", "g f"], "b a c d e a b c x d e f g", [unsure([0], "x")]),
    "a kernel that also runs unlogged": (["a b a"] * 2, "a b a b", []),
    "each round lost another kernel": (["a b c", "a c d", "b c d"], f"{B} " * 3, [short([0, 1, 2], "d")]),
    "a lone round of a cycle": ([B], f"{A} {B} " * 4, []),
    "a lone round that lacks a kernel": (["a b c"], f"{B} " * 2, [unsure([0], "d")]),
    "a lone round that lacks one in its midst": (["a b d"], f"{B} " * 2, [short([0], "c")]),
    "a lone round without calls": (["!b !c !d"], B, [lost([0], "a")]),
    "a lone round after set-up": ([B], f"x {B}", [unsure([0], "x")]),
    "a lone round after long set-up": ([A], f"c d e f g {A}", []),
    "a lone gap of a repeated kernel": (["a b ?a"], "a b a " * 2, [lost([0], "a")]),
    "a graph's log knows no replays": (["x [a,b,c,d] [e]", "y [e]"], "x a b c d z e y", []),
    "a fill is no log's business": (["a ~fill", "a", "a b"], "a a a b", [unsure([1], "Memset (Device)")]),
}


@pytest.mark.parametrize(("rounds", "log", "findings"), CASES.values(), ids=CASES)
def test_rule(tmp_path, rounds, log, findings):
    assert gist(analyze(write_rounds(tmp_path, *rounds, log=log))) == findings


def test_rounds_may_follow_30000_irregular_warm_up_launches(tmp_path):
    warm_up = " ".join(random.Random(0).choices("abcdxyz", k=30_000))
    report = analyze(write_rounds(tmp_path, A, B, "c a", A, log=f"{warm_up} {A} {B} c a {A}"))
    assert (gist(report), report.benchmarks[0].witnesses[0]) == ([], "log")


def test_rank_280_of_300_has_its_log(tmp_path):
    lines = [f"[rank{rank}]:{printed(name)}" for rank in range(300) for name in ("abc" if rank == 280 else "ab") * 2]
    (tmp_path / "run.log").write_text("".join(lines))
    for rank in (279, 280):
        write_rounds(tmp_path / f"x/rank{rank}", A, A)
    report = analyze(tmp_path)
    assert [(each.status, each.witnesses[0]) for each in report.benchmarks] == [("sound", "log"), ("faulty", "log")]


def test_another_ranks_list_raises_no_alarm(tmp_path):
    for rank, launches in ((8, "a b"), (9, "a")):
        write_rounds(tmp_path / f"x/rank{rank}", launches, launches)
    (tmp_path / "run.log").write_text("".join(f"[rank0]:{printed(name)}" for name in "abab"))
    report = analyze(tmp_path)
    assert (report.ok, ["log" in each.witnesses for each in report.benchmarks]) == (True, [True, False])


def test_a_log_proves_the_loss_of_whole_steps(tmp_path):
    write_trace(tmp_path / "trace.json", steps("a@mm b@add", "a@mm b@add", "-a@mm -b@add"))
    (tmp_path / "run.log").write_text(printed(f"{A} " * 3))
    assert verdict(analyze(tmp_path)) == ("faulty", 30, [short([2], "a")])


@pytest.mark.parametrize(
    ("rounds", "log", "findings"),
    [
        (["a@mm b -c", "a@mm b -c x@eval"] * 2, "a b c a b c x " * 2, [unsure([0, 1, 2, 3], "c")]),
        (["a@mm b", "a@mm b -x@eval", "a@mm b"], "a b a b x a b", [unsure([1], "x")]),
    ],
)
def test_what_the_log_lists_between_the_steps_of_one_session_is_in_doubt(tmp_path, rounds, log, findings):
    write_trace(tmp_path / "trace.json", steps(*rounds))
    (tmp_path / "run.log").write_text(printed(log))
    assert gist(analyze(tmp_path)) == findings


def test_logged_work_between_marked_rounds_is_no_loss(tmp_path):
    trace = [each | {"dur": 1500} if "#" in each["name"] else each for each in steps(*["a b x"] * 3)]
    write_trace(tmp_path / "trace.json", trace)
    (tmp_path / "run.log").write_text(printed("a b x " * 3))
    assert verdict(analyze(tmp_path)) == ("sound", 30, [])


def test_a_log_that_numbers_its_rounds_explains_a_difference(tmp_path):
    write_rounds(tmp_path, A, "a", "a")
    lines = [{"name": name, "round": number} for number, names in enumerate(["ab", "a", "ab"]) for name in names]
    (tmp_path / "launches.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert verdict(analyze(tmp_path)) == ("faulty", 20, [short([2], "b")])


def test_a_log_that_fits_no_round_is_reported_as_set_aside(tmp_path):
    report = analyze(write_rounds(tmp_path, "a a a b", "b b b a", log="a b"))
    assert [(each.kind, each.rounds, each.witnesses) for each in report.finding_list] == [
        ("set_aside", [0, 1], ["log"])
    ]


def code_of(*graphs):
    lines = []
    for graph in graphs:
        lines += ["Output code:", *(f"{name} = async_compile.triton('{name}', '')" for name in set(graph.split()))]
        lines += ["def call(args):", *(f"    {name}.run(x)" for name in graph.split()), "Output code written to: x.py"]
    return "\n".join(lines) + "\n"


GRAPHS = {
    "a step may skip a graph": (["a b c d", "a b", "a b c d"], [unsure([1], "c")]),
    "and its operators show that": (["a b c@backward d", "a b"], []),
    "or run one more often": (["a b a@mm b c d", "a b c d"], []),
    "a kernel of one graph is lost": (["a b c"] * 2, [short([0, 1], "d")]),
    "the same operators run the same graphs": (["a@mm b c d", "a@mm b"], [short([1], "c")]),
    "a kernel of a second call is lost": (["a b c d a b c"] * 2, []),
}


@pytest.mark.parametrize(("rounds", "findings"), GRAPHS.values(), ids=GRAPHS)
def test_compiled_graphs(tmp_path, rounds, findings):
    (write_rounds(tmp_path, *rounds) / "code.log").write_text(code_of(A, "c d"))
    assert gist(analyze(tmp_path)) == findings


@pytest.mark.parametrize(("round_", "findings"), [("a b a c d", []), ("a b c d", [short([0], "a")]), ("a b", [])])
def test_graphs_that_share_a_kernel(tmp_path, round_, findings):
    (write_rounds(tmp_path, round_) / "code.log").write_text(code_of(A, "a c d", "a b e f g"))
    assert gist(analyze(tmp_path)) == findings


def test_logs_of_two_libraries_add_up_and_a_copy_does_not(tmp_path):
    write_rounds(tmp_path, "a b c", "a b c", log=f"{A} {A}")
    (tmp_path / "other.log").write_text(printed("c d c d"))
    (tmp_path / "again.jsonl").write_text('{"name": "a"}\n{"name": "b"}\n' * 2)
    report = analyze(tmp_path)
    assert (gist(report), report.benchmarks[0].rounds[0].missing) == ([short([0, 1], "d")], 1)


@pytest.mark.parametrize(
    ("rounds", "findings"),
    [
        (["a d", "a"], [("unexpected", "error", [0], "d")]),
        (["a d", "a d", "a"], [unsure([2], "d"), ("unlisted", "warning", [0, 1], "d")]),
        (["a d", "a ?d"], [lost([1], "d"), ("unlisted", "warning", [0], "d")]),
        (["a ~copy", "a"], [unsure([1], "Memcpy DtoD (Device -> Device)")]),
    ],
    ids=["in half of the rounds", "in most", "or in a gap", "a copy"],
)
def test_when_a_launch_beyond_an_expected_list_is_an_error(tmp_path, rounds, findings):
    (tmp_path / "list.txt").write_text("a\n")
    assert gist(analyze(write_rounds(tmp_path / "run", *rounds), expect=tmp_path / "list.txt")) == findings


def test_a_log_names_the_nodes_of_a_replay_with_no_record(tmp_path):
    (benchmark,) = analyze(write_rounds(tmp_path, "c []", "c []", log="c a b")).benchmarks
    assert [(each.kernel, each.fault, each.position) for each in benchmark.rounds[0].differences] == [
        ("a", "unrecorded", 1),
        ("b", "unrecorded", 2),
    ]


def test_a_log_that_can_be_only_one_benchmarks_is_its_own(tmp_path):
    for name in ("first", "second"):
        for number in range(2):
            write_trace(tmp_path / f"{name}_round_{number}.json", steps("a")[1:])
    (tmp_path / "first.log").write_text(printed("a a"))
    (tmp_path / "run.log").write_text(printed("x y x y"))
    assert [(each.benchmark, each.kernel) for each in analyze(tmp_path).finding_list] == [("second", "x")]
