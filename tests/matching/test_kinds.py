"""Host operators sort rounds into kinds, and within a kind a shorter round is in doubt."""

import pytest
from builders import doubted, event, events, gist, lost, microseconds, steps, verdict, write_rounds, write_trace

from tracepipe import analyze
from tracepipe.matching import peers

STEP, WITH_ITEM = "a@mm b@add", "a@mm b@add ~copy@item"
CASES = {
    "another operator is other work": ([STEP, STEP, WITH_ITEM], ("varied", 30, [])),
    "so is one more of the same": ([STEP, STEP, STEP + " b@add"], ("varied", 30, [])),
    "the order of operators is no kind": ([STEP, "-b@add a@mm"], ("doubtful", 30, [doubted([1], "b", "no_launch")])),
    "the same launches are one kind of step": ([STEP, STEP + " @empty"], ("sound", 30, [])),
    "operators never prove a loss": ([STEP, "a@mm -b@add"], ("doubtful", 30, [doubted([1], "b", "no_launch")])),
    "one kernel in place of another": ([STEP, "a@mm c@add", STEP], ("sound", 30, [])),
    "which is another kind if no operator launched it": (["a@mm b", "a@mm c", "a@mm b"], ("varied", 30, [])),
    "called kernels are not lost from both": (["a b c", "b c d", "b c d"], ("varied", 90, [])),
    "uncalled kernels can be": (["a !b c d", "a c !e d"], ("doubtful", None, [doubted([0, 1], "e")])),
    "but not in place of each other": (["a !b c d", "a !e c d"], ("varied", 115, [])),
    "a loss in one kind spares the other": ([STEP, WITH_ITEM, "a@mm ?b@add"], ("faulty", 32.5, [lost([2], "b")])),
    "a replay beside other operators": (["[a,b] @item", "[a]", "[a]"], ("varied", 10, [])),
    "which cannot explain a hole": (["[a,b,c] @item", "[a,?b,c]"], ("faulty", 60, [lost([1], "b")])),
    "other graph ids are other kinds": (["1[a]", "2[a]"], ("varied", 10, [])),
    "a proven and a doubtful loss in one round": (["a b c", "?a b"], ("faulty", 60, [lost([1], "a")])),
}


@pytest.mark.parametrize(("rounds", "expected"), CASES.values(), ids=CASES)
def test_rule(tmp_path, rounds, expected):
    assert verdict(analyze(write_rounds(tmp_path / "files", *rounds))) == expected
    assert verdict(analyze(write_trace(tmp_path / "steps/trace.json", steps(*rounds)))) == expected


def test_a_step_that_is_written_as_an_operator_is_no_kind_of_its_own(tmp_path):
    trace = [each | {"cat": "Operator"} if "#" in each["name"] else each for each in steps(STEP, "a@mm -b@add")]
    assert verdict(analyze(write_trace(tmp_path / "trace.json", trace)))[0] == "doubtful"


@pytest.mark.parametrize(
    ("rounds", "missing"),
    [
        ([STEP, "-a@mm -b@add"], [0, 2]),
        ([STEP, "@load", STEP], [0, 0]),
        (["a b", "", "a b"], [0, 2, 0]),
        (["", "a b", "", "", "@load |"], [0]),
        (["a b", ""], [0]),
        (["a b", "", "", ""], [0, 2, 2]),
    ],
    ids=[
        "the same operators",
        "other operators",
        "between two steps",
        "before and after the work",
        "an unused last step",
        "the calls end",
    ],
)
def test_when_a_step_that_launched_nothing_is_a_round(tmp_path, rounds, missing):
    report = analyze(write_trace(tmp_path / "trace.json", steps(*rounds)))
    assert ([each.missing for each in report.benchmarks[0].rounds], report.ok) == (missing, True)


def test_an_uncalled_kernel_belongs_to_the_step_of_its_operator(tmp_path):
    trace = steps("a@mm !b@add", "!b@add a@mm")
    next(each for each in trace if each["name"] == "b")["ts"] += 2500
    assert microseconds(analyze(write_trace(tmp_path / "trace.json", trace)).benchmarks[0]) == [30, 30]


def test_a_round_meets_the_lists_nearest_in_size_and_the_fullest(tmp_path):
    larger = [f"x{n}:1 " * 9 for n in range(3 * peers.NEAREST)]
    smaller = [f"y{n}:1" for n in range(3 * peers.NEAREST)]
    report = analyze(write_rounds(tmp_path, "a b c", "a c", "d " * 12, "d d", *larger, *smaller))
    assert gist(report) == [doubted([1, 3], "b", "no_launch")]


def test_spill_over_rules(tmp_path):
    def judged(name, *rounds, **options):
        return verdict(analyze(write_rounds(tmp_path / name, *rounds, **options)))

    spill = [("spillover", "warning", [0, 1], "d")]
    assert judged("in every round", "!d a", "!d a") == ("doubtful", 50, spill)
    assert judged("an operator launches that kernel", "!d d@mm", "!d d@mm") == ("sound", 40, spill)
    assert judged("the log has no room for it", "!d a d", "!d a d", log="a d a d a d") == ("sound", 50, spill)
    assert judged("the log could have it", "!d d", "!d d", log="d d d d") == ("doubtful", 80, spill)
    assert judged("the log does not know it", "!d a", "!d a", log="a a") == ("doubtful", 50, spill)
    assert judged("only its end is listed", "!d !a b d", "!d !a b d", log="a b d a b d") == ("sound", 70, spill)
    assert judged("an unlisted one follows", "!a !~fill b", "!a !~fill b", log="a b a b") == ("sound", 35, [])
    assert judged("calls launch them later", "!d !a d a", "!d !a d a") == ("sound", 50, spill)
    assert judged("at other sizes", "!d/8 !a d a", "!d/8 !a d a")[0] == "doubtful"
    assert judged("in some rounds", "!d a", "!d a", "a") == ("sound", 10, spill)
    assert judged("beside an unrecorded API", "!d a !b", "!d a !b", "a !b") == ("doubtful", 70, spill)
    assert judged("another kind opens so", "!d a@mm", "!d a@mm", "d a@add")[2] == spill
    assert judged("ignored", "!d a", "!d a", "a")[2] == spill
    assert gist(analyze(tmp_path / "in every round", ignore="d")) == []


def test_early_events_that_the_log_lists_are_no_loss_while_in_doubt(tmp_path):
    report = analyze(write_rounds(tmp_path, "!a b c", "b c", log="a b c " * 2))
    assert [(each.cause, each.rounds) for each in report.finding_list] == [("no_launch", [1]), ("spillover", [0])]


def test_a_kernel_without_a_call_in_mid_round_is_work(tmp_path):
    trace = [*events("a"), event("kernel", "b", 1200, 20, correlation=101)]
    (benchmark,) = analyze(write_trace(tmp_path / "trace.json", trace)).benchmarks
    assert (benchmark.status, benchmark.time_ns, benchmark.rounds[0].unchecked) == ("sound", 30_000, 1)
