"""Beyond the verdict: which launches a round is said to lack, where, how long they take, and who says so."""

import pytest
from builders import COPY, doubted, gist, lost, printed, steps, verdict, write_rounds, write_trace

from tracepipe import analyze

BUGGY = {"cupti_version": 26}


def analysed(folder, rounds, log=None, in_one_session=False, **metadata):
    if not in_one_session:
        return analyze(write_rounds(folder, *rounds, log=log, **metadata))
    write_trace(folder / "trace.json", steps(*rounds), **metadata)
    if log:
        (folder / "run.log").write_text(printed(log))
    return analyze(folder)


def lacking(round_):
    """Such as `0:a=10` for kernel a at position 0, which takes 10 us."""
    return " ".join(
        f"{each.position}:{(each.kernel or '?').split()[0]}"
        + (f"={each.duration_ns // 1000}" if each.duration_ns else "")
        for each in round_.differences
    )


LACKING = {
    "an empty round lacks each launch of a kernel": (["b a b", "-b"], {}, ["", "0:b=20 1:a=10 2:b=20"]),
    "each has the time at its own place": (["?a", "a b !a"], {}, ["0:a=10 1:b=20 2:a=10", ""]),
    "grids show which of two is lost": (["a/1 a/2 b/1 b/1", "-a/1 a/2 ?b/1 b/1"], {}, ["", "0:a=10 2:b=20"]),
    "two peers add each node once": (
        ["[?b,b,?a,?c]", "[b,b,a,?c]", "[?b,b,a,c]"],
        {},
        ["1:b=20 2:a=10 3:c=30", "3:c=30", "1:b=20"],
    ),
    "a named launch is not counted again as a gap": (["?a -a", "a ?a"], {}, ["0:a=10", "1:?"]),
    "nor when the gap is elsewhere": (["b ?b b", "?b b"], {}, ["1:?", "0:b=20"]),
    "a lost node is not put into an eager gap": (
        ["7[?d,c] a", "7[d,?c] ?a", "7[d,c] a"],
        {},
        ["0:d=40", "1:c=30 2:a=10", ""],
    ),
    "a copy is not put into a kernel's gap": (["?b", "~copy b"], {"log": "x b b"}, ["0:Memcpy=5 1:b=20", ""]),
    "a head that a peer shows is not counted twice": (["[c,c,c]", "[?c,?c,c]"], BUGGY, ["", "1:c=30 2:c=30"]),
    "nor when a later node is lost too": (
        ["7[a,b,d]", "7[?a,?b,d]", "7[?a,b,?d]"],
        BUGGY,
        ["", "0:a=10 1:b=20", "0:a=10 2:d=40"],
    ),
    "a logged launch before a lone round": (["c@mm"], {"log": "x c"}, ["0:x"]),
    "what one peer named, the next does not": (
        ["a", "?a", "a b"],
        {"log": "a b a b a a a b"},
        ["1:b=20", "0:a=10 1:b=20", ""],
    ),
    "teardown is not part of the last step": (
        ["a c c"] * 3 + ["c -c a"],
        {"log": "a c c " * 3 + "c c a y", "in_one_session": True},
        ["", "", "", "1:c=30"],
    ),
}


@pytest.mark.parametrize(("rounds", "options", "expected"), LACKING.values(), ids=LACKING)
def test_what_each_round_lacks(tmp_path, rounds, options, expected):
    assert list(map(lacking, analysed(tmp_path, rounds, **options).benchmarks[0].rounds)) == expected


EVIDENCE = {
    "a call and the log": (["c ?b"], {"log": "c b"}, ["launch_calls", "log"], []),
    "graph ids alone": (["7[a,c]", "7[a,?c]", "7[a,c]"], {}, ["graph_ids"], [0]),
    "the clock alone, where a loop may have turned less": (["7[b,a,b,b]", "7[b,a,?b,b]"], {}, ["clock"], [0]),
    "one round with no early event": (["!c c a", "c a", "c a"], {}, ["launch_calls"], [1]),
    "an operator that launches the early kernel": (["!a !b b@mm"], {}, ["operators"], []),
    "the round in which one does": (["!a b", "!a a@mm b"], {}, ["operators"], []),
    "a later round with the whole list": (["!a !b", "!b"], {}, ["process"], [0]),
}


@pytest.mark.parametrize(("rounds", "options", "witnesses", "compared"), EVIDENCE.values(), ids=EVIDENCE)
def test_a_finding_names_its_evidence(tmp_path, rounds, options, witnesses, compared):
    finding = analysed(tmp_path, rounds, **options).finding_list[0]
    assert (finding.witnesses, finding.compared_rounds) == (witnesses, compared)
    assert "None" not in finding.message


VERDICTS = {
    "a log's unit is found after its set-up": (
        ["b -a", "-b a", "b a"],
        {"log": "x x x b a b a b a y"},
        ("faulty", 30, [lost([0, 1], "a", "no_launch")]),
    ),
    "set-up and teardown around a lone round": (["a a"], {"log": "x a a x"}, ("sound", 20, [])),
    "more of them than the round has launches": (["b"], {"log": "x b x"}, ("sound", 20, [])),
    "as many as it has": (["a"], {"log": "a y"}, ("doubtful", None, [doubted([0], "y", "no_launch")])),
    "a peer that lost all that the round has": (
        ["b c", "!a ?b ?c", "b c"],
        {"in_one_session": True},
        ("faulty", None, [lost([1], None), doubted([0, 2], "a")]),
    ),
    "a lost turn of a loop is no proof": (["7[a,a]", "7[?a,a]", "7[a,a]"], {}, ("doubtful", 20, [doubted([1], "a")])),
    "a log of kernels says nothing of a graph's lost copy": (
        ["[b,~copy,b]", "[b,~copy] b/1@mm", "b/1@mm", "[b,?~copy,b]"],
        {"log": "x a b b b b b b b b"},
        ("faulty", 45, [lost([3], COPY), doubted([2], "b", "no_launch")]),
    ),
    "a gap may be a launch whose call a peer lacks": (
        ["!a !a a -a a a !b", "!a a a a ?b"],
        {},
        ("faulty", 70, [lost([1], "b"), ("spillover", "warning", [0, 1], "a")]),
    ),
    "a round of one unanswered fill is empty": (
        ["?~fill"],
        {"log": "y", "cupti_version": 26},
        ("faulty", None, [("empty", "error", [0], None)]),
    ),
    "a lone round may be part of the log's unit": (
        ["c@cos"],
        {"log": "c b c b c y"},
        ("doubtful", None, [doubted([0], "b", "no_launch")]),
    ),
    "a launch after a lone round with a copy": (
        ["b/1@mm ~copy@to b/2@mm a/1@add b/2@mm a/2@add"],
        {"log": "b b a b a x"},
        ("doubtful", None, [doubted([0], "x", "no_launch")]),
    ),
    "a short last step may end the log": (
        ["?b ?c", "b c", "b"],
        {"log": "a c c b c b c b", "in_one_session": True},
        ("faulty", 50, [lost([0], "b"), doubted([2], "c", "no_launch")]),
    ),
    "a last step lacks what each unit has": (
        ["a a c", "a a c", "a a c", "!a a"],
        {"log": "a a c a a c a a c a a c c a a c a", "in_one_session": True},
        ("faulty", 50, [lost([3], "c", "no_launch")]),
    ),
    "launches before the first step prove nothing": (
        ["c c", "b !c c"],
        {"log": "b b a c c x b c", "in_one_session": True},
        ("doubtful", 80, [doubted([0], "b", "no_launch")]),
    ),
    "the shortest stretch of the log names a gap": (
        ["-d/2 -a/2 d/2", "d/2 ?a/2 !d/2"],
        {"log": "b d b d a d a d a d"},
        ("faulty", None, [lost([1], "a"), doubted([0], "d")]),
    ),
    "an absent node that could not have fitted": (
        ["c [~copy,c,a,b,e:300] d", "[?~copy,c,b,e:300] d"],
        {"cupti_version": 26, "in_one_session": True},
        ("doubtful", 435, [doubted([1], "c", "no_launch")]),
    ),
    "the log shows all early events to be spill-over": (
        ["!a !b c/1 b/2 a/1", "!b !b -c/1 b/2 a/1", "!b !b c/1 b/2 a/1"],
        {"log": "b c b a b b c b a c b a"},
        ("faulty", 80, [lost([1], "c", "no_launch"), ("spillover", "warning", [0, 1, 2], "b")]),
    ),
    "an empty round beside a logged one": (
        ["-b", "b"],
        {"log": "x b b"},
        ("faulty", 20, [("empty", "error", [0], None)]),
    ),
    "a lone launch of a longer unit": (
        ["a@add"],
        {"log": "a a b a b a a b"},
        ("doubtful", None, [doubted([0], "b", "no_launch")]),
    ),
    "a log that lists a shorter step as it ran": (
        ["c d", "c ~copy c d", "c !c d"],
        {"log": "x c d c c d c d", "in_one_session": True},
        ("doubtful", 105, [doubted([0, 2], COPY, "no_launch")]),
    ),
    "spill-over that the log lacks": (
        ["!b c b d"],
        {"log": "x c b d x"},
        ("doubtful", None, [doubted([0], "x", "no_launch"), ("spillover", "warning", [0], "b")]),
    ),
    "a wait after a lone round": (
        ["[a,b,b] |105"],
        {},
        ("doubtful", 50, [("unexplained_time", "warning", [0], None)]),
    ),
    "a round without one is not named": (
        ["[d,a,c] |105", "[d,a,c] |400", "[d,a,c] |"],
        {},
        ("doubtful", 80, [("unexplained_time", "warning", [0, 1], None)]),
    ),
}


@pytest.mark.parametrize(("rounds", "options", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_verdicts_at_the_edge_of_a_rule(tmp_path, rounds, options, expected):
    assert verdict(analysed(tmp_path, rounds, **options)) == expected


def test_a_step_that_recorded_nothing_is_held_to_the_log(tmp_path):
    rounds = ["-b@mm ?a@add", "b@mm -a@add ~fill@zero", "b@mm a@add", "b@mm"]
    report = analysed(tmp_path, rounds, log="b a b a b a b y", in_one_session=True)
    assert gist(report) == [lost([0], "b"), doubted([1], "a", "no_launch")]
