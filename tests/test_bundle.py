import json
import zipfile

import pytest
from builders import ROPE, event, events, steps, write_rounds, write_trace

from tracepipe import TracepipeError, analyze, render
from tracepipe.bundling import bundle, checking, selection

SECRET = "hunter2"
RUNS = {
    "a lost kernel": (["a b c"] * 5 + ["a ?b c"] + ["a b c"] * 3, {"log": "a b c " * 9}, 2),
    "only rounds can tell": (["a b c"] * 6 + ["a c"], {}, 2),
    "kinds of step": (["a@mm b@add", "a@mm", "a@mm", "?a@mm", "a@mm b@add"], {}, 2),
    "a log that does not bound the last round": (["a b d", "a c", "a b"], {"log": "a b d a c a b d"}, 2),
    "a head that another round has the call of": (["!a b", "a b", "!a b"], {}, 2),
    "a list that may not be the round's": (["a b c"], {"log": "x a b c"}, 1),
    "a wait": (["[a,t] |"] * 3 + ["[a,?t] |"], {}, 2),
    "unexplained time": (["a |500"] * 3, {}, 3),
    "no calls": (["a b c", "b c", "b c", "a b c"], {"calls": False}, 3),
    "a graph": (["[a,b,c]"] * 4 + ["[a,?b,c]"], {}, 2),
    "spill-over": (["!d a b", "a b", "a b"], {}, 2),
    "never launched": (["a"] * 3, {"log": "x y " * 3}, 3),
    "an empty round": (["a", "", "a"], {}, 2),
    "sound": (["a"] * 3, {}, 1),
}


def findings(report):
    return [(f.kind, f.cause, f.severity, f.benchmark, f.rank, f.rounds, f.kernels) for f in report.finding_list]


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize(("rounds", "options", "kept"), RUNS.values(), ids=RUNS)
def test_the_least_evidence_gives_the_same_findings(tmp_path, rounds, options, kept):
    report = analyze(write_rounds(tmp_path / "run", *rounds, **options), bundle=tmp_path / "t.zip")
    again = analyze(tmp_path / "t.zip")
    assert (findings(again), len(again.benchmarks[0].rounds)) == (findings(report), kept)


def test_what_other_benchmarks_showed_of_the_process_is_carried(tmp_path):
    suite = {"1-vouched": ["[a,b]", "[a,b] ?c"], "2-whole": ["a"], "3-eager": ["?a@sin b"], "4-graph": ["[?a,b]"]}
    for place, (name, rounds) in enumerate(suite.items()):
        write_rounds(tmp_path / "run" / name, *rounds, first_session=2 * place, cupti_version=26)
    report, again = analyze(tmp_path / "run", bundle=tmp_path / "t.zip"), analyze(tmp_path / "t.zip")
    assert [(each.name, each.status) for each in again.benchmarks] == [
        ("1-vouched", "faulty"),
        ("3-eager", "faulty"),
        ("4-graph", "faulty"),
    ]
    assert findings(again) == findings(report)
    assert "launched by sin" in again.finding_list[-2].message


def test_an_expected_list_stays_exact(tmp_path):
    (tmp_path / "list.txt").write_text("a\n")
    run = write_rounds(tmp_path / "run", "a", "a b", "a", "a b", "a", "a")
    report = analyze(run, expect=tmp_path / "list.txt", bundle=tmp_path / "t.zip")
    assert (report.ok, findings(analyze(tmp_path / "t.zip"))) == (False, findings(report))


def test_the_steps_of_one_session_stay_together(tmp_path):
    write_trace(tmp_path / "run/trace.json", steps(*["a@mm b@add"] * 4, "a@mm -b@add", "-a@mm -b@add"))
    report, again = analyze(tmp_path / "run", bundle=tmp_path / "t.zip"), analyze(tmp_path / "t.zip")
    assert (findings(again), [each.number for each in again.benchmarks[0].rounds]) == (findings(report), [0, 4, 5])


def test_a_bundle_that_falls_short_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(selection, "_rounds_to_show", lambda benchmark, findings: {0})
    analyze(write_rounds(tmp_path / "run", "a b", "a ?b"), bundle=tmp_path / "t.zip")
    assert "do not give all findings of run" in caplog.text


def test_the_real_recording(tmp_path):
    report, again = analyze(ROPE, bundle=tmp_path / "t.zip"), analyze(tmp_path / "t.zip")
    assert (findings(again), again.benchmarks[0].rounds) == (findings(report), report.benchmarks[0].rounds)
    assert {"report.html", "report.json", "report.md"} < contents(tmp_path / "t.zip").keys()


def test_what_traces_cannot_show_is_carried_along(tmp_path):
    for rank, rounds in enumerate([["d a:90"] * 5, ["d a:1"] * 3]):
        write_rounds(tmp_path / f"run/x/rank{rank}", *rounds, distributedInfo={"rank": rank, "world_size": 4})
    (tmp_path / "run/x/rank0/round_1.json").unlink()
    (tmp_path / "run/x/rank0/round_4.json").write_text('{"traceEvents": [{"ph"')
    (tmp_path / "run/old.log").write_text("launching kernels, a", encoding="utf-16")
    report = analyze(tmp_path / "run", ignore="^d", bundle=tmp_path / "t.zip")
    again = analyze(tmp_path / "t.zip")
    assert {each.kind for each in report.finding_list} == {"damaged", "unfinished", "skew", "ranks"}
    assert sorted(findings(again), key=str) == sorted(findings(report), key=str)
    assert [each.time_ns for each in again.benchmarks] == [90_000, 1_000]


def test_a_secret_reaches_no_output(tmp_path):
    run = tmp_path / SECRET / "run"
    for number, round_ in enumerate(["a b", "a ?b"]):
        trace = [each | {"pid": SECRET, "args": each["args"] | {"note": SECRET}} for each in events(round_)]
        trace += [event("python_function", f"/home/{SECRET}/bench.py(3): main", 1, 1), event("cpu_op", SECRET, 1, 1)]
        write_trace(run / f"round_{number}.json", trace, host_name=SECRET, traceName=str(run))
    (run / "run.log").write_text(f"TOKEN={SECRET}\n{SECRET} launching kernels, a {SECRET}\nlaunching kernels, b\n" * 2)
    report = analyze(run, logs=run / "run.log", out=tmp_path / "out", bundle=tmp_path / "t.zip")
    outputs = [
        render(report),
        *(path.read_text() for path in (tmp_path / "out").iterdir()),
        str(contents(tmp_path / "t.zip")),
    ]
    assert "log" in report.benchmarks[0].witnesses
    assert not report.ok
    assert [text for text in outputs if SECRET in text] == []


def test_host_names_in_file_names_stay_out(tmp_path):
    for pid in (41, 42):
        write_trace(tmp_path / f"run/gpu_01.{SECRET}_{pid}.1700000000000.pt.trace.json", events("a ?b"))
    (tmp_path / f"run/gpu_01.{SECRET}_42.1700000000001.pt.trace.json").write_text("{")
    (tmp_path / f"run/{SECRET}.log").write_text("launching kernels, a", encoding="utf-16")
    (tmp_path / f"run/events.out.{SECRET}").touch()
    (tmp_path / f"run/trace_host_{SECRET}_.ndjson").write_text('{"name": "a"}\n{"name": "b"}\n')
    analyze(tmp_path / "run", bundle=tmp_path / "t.zip")
    assert SECRET not in str(contents(tmp_path / "t.zip"))
    assert [each.name for each in analyze(tmp_path / "t.zip").benchmarks] == ["host-1799_41", "host-1799_42"]


def test_traces_hold_allow_listed_fields_only(tmp_path):
    analyze(ROPE, bundle=tmp_path / "t.zip")
    traces = [json.loads(text) for name, text in contents(tmp_path / "t.zip").items() if "/round_" in name]
    kept = [each for trace in traces for each in trace["traceEvents"]]
    assert {key for trace in traces for key in trace} == {"traceEvents"}
    assert {each["cat"] for each in kept} == {"user_annotation", "kernel", "cuda_runtime"}
    assert {key for each in kept for key in each["args"]} == {"correlation", "External id", "grid"}


def test_a_large_bundle_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(bundle, "GOAL_BYTES", 1000)
    analyze(ROPE, bundle=tmp_path / "t.zip")
    assert "over the 10 MB" in caplog.text


def test_a_bundle_replaces_only_an_earlier_bundle(tmp_path):
    for _ in range(2):
        analyze(ROPE, bundle=tmp_path / "t.zip")
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    for paths, name in ((tmp_path / "t.zip", "t.zip"), (ROPE, "other.zip")):
        with pytest.raises(TracepipeError, match="would be lost"):
            analyze(paths, bundle=tmp_path / name)


def test_benchmarks_that_are_bundled_together_each_keep_their_findings(tmp_path):
    for number, (rounds, options, _) in enumerate(RUNS.values()):
        write_rounds(tmp_path / f"run/{number}", *rounds, **options)
    write_trace(tmp_path / "run/steps/trace.json", steps(*["a@mm b@add"] * 4, "a@mm -b@add"))
    report = analyze(tmp_path / "run", bundle=tmp_path / "t.zip")
    assert findings(analyze(tmp_path / "t.zip")) == findings(report)


def test_the_sample_that_is_checked_has_each_sort_of_finding(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checking, "MOST_FOLDERS", 2)
    monkeypatch.setattr(selection, "_rounds_to_show", lambda benchmark, findings: {0})
    for name, last_round in {"first": "a ?b", "second": "a ?b", "third": "a"}.items():
        write_rounds(tmp_path / "run" / name, "a b", last_round)
    analyze(tmp_path / "run", bundle=tmp_path / "t.zip")
    assert [name in caplog.text for name in ("first", "second", "third")] == [True, False, True]
