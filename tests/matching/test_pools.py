"""Log sections that no benchmark is named after are tried in groups, which must never change the result."""

import random

import pytest
from builders import gist, lost, printed, write_rounds

from tracepipe import analyze
from tracepipe.pairing import choice, pools


def write_test_log(folder, tests):
    sections = (f"other.py::test_{number} {printed(launches)}PASSED\n" for number, launches in enumerate(tests))
    (folder / "pytest.log").write_text("".join(sections))


@pytest.fixture
def fitted(monkeypatch):
    """The sections that were fitted to a benchmark, once for each time."""
    sections, fit = [], choice.fit
    monkeypatch.setattr(choice, "fit", lambda section, *rest: sections.append(section) or fit(section, *rest))
    return sections


def test_a_benchmark_tries_its_own_section_and_two_of_the_alike_ones(tmp_path, fitted):
    for number in range(40):
        write_rounds(tmp_path / f"bench_{number}", *[f"a b c own{number}:1"] * 2)
    write_rounds(tmp_path / "bench_7", *["a b own7:1"] * 2)
    write_test_log(tmp_path, [f"a b c own{number} " * 2 for number in range(40)])
    assert gist(analyze(tmp_path)) == [lost([0, 1], "c", "no_launch")]
    assert len(fitted) == 40 * 3


def test_the_sections_that_another_stood_for_count_as_used(tmp_path):
    write_rounds(tmp_path / "bench", "a b", "a b")
    write_test_log(tmp_path, ["a b a b"] * 40)
    assert analyze(tmp_path).finding_list == []


def test_ranks_that_recorded_the_same_search_their_log_once(tmp_path, fitted):
    for rank in range(5):
        write_rounds(tmp_path / f"rank{rank}", "a b", "a" if rank == 3 else "a b")
    (tmp_path / "run.log").write_text(printed("a b " * 10))
    assert [each.rank for each in analyze(tmp_path).finding_list if each.severity == "error"] == [3]
    assert len(fitted) == 2


@pytest.mark.parametrize("seed", range(20))
def test_grouping_changes_no_report(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    units = [[*rng.choice(["a", "ab", "abc", "ca"]), *rng.sample("defghijklmnop", rng.randrange(3))] for _ in range(24)]
    for number, unit in enumerate(rng.sample(units, 6)):
        rounds = [" ".join(rng.choice(["", "", "", "?", "-"]) + name for name in unit) for _ in range(2)]
        write_rounds(tmp_path / f"bench_{number}", *rounds)
    write_test_log(tmp_path, [" ".join(unit * rng.choice([2, 3])) for unit in units])
    reports = []
    for rare in (len(units), 4, 0):  # with the first, every section is tried
        monkeypatch.setattr(pools, "_RARE", rare)
        reports.append(analyze(tmp_path))
    assert reports[0] == reports[1] == reports[2]
