import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import msgspec
import pytest
from builders import LOST_KERNEL, ROPE, SAMPLES, event, events, tracepipe_command, write_rounds, write_trace
from markdown_it import MarkdownIt
from msgspec import structs

from tracepipe import TracepipeError, analyze, compare, compare_variants, history, load_report, render
from tracepipe.names import kernel_label
from tracepipe.reports.formats import FILE_FORMATS
from tracepipe.schemas import schemas

SCHEMAS = SAMPLES.parent / "schemas"
HOSTILE = "=1+1<img src=x onerror=alert(1)>|``*x*[a](b)@all\x1b[2J\n\0\u202e"


@pytest.fixture(scope="module")
def rope():
    return analyze(ROPE)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The name of a folder, a skipped file and a lost kernel."""
    folder = tmp_path_factory.mktemp("hostile") / HOSTILE.replace("\0", "")
    for number, round_ in enumerate(["a b", "?a b"]):
        write_trace(
            folder / f"round_{number}.json", [e | {"name": HOSTILE} if e["name"] == "a" else e for e in events(round_)]
        )
    (folder / f"{folder.name}.txt").touch()
    return analyze(folder.parent)


def multiplied(report, times, name="b{}"):
    """The report's one benchmark and finding, many times over."""
    names = [name.format(number) for number in range(times)]
    return structs.replace(
        report,
        benchmarks=[structs.replace(report.benchmarks[0], name=each) for each in names],
        finding_list=[structs.replace(finding, benchmark=each) for each in names for finding in report.finding_list],
    )


def test_the_terminal_report(tmp_path):
    write_rounds(tmp_path / "many", *["a b c d e f g h"] * 2)
    assert render(analyze(tmp_path)) == (
        "PASS: 1 sound benchmark; no missing or extra kernel found.\n"
        "\n"
        "Benchmark  Status      Time  Rests on       Checked by\n"
        "many       sound   360.0 us  2 of 2 rounds  calls, rounds\n"
        "           the device is mostly idle (busy 360.0 us, sum 360.0 us, span 7.08 ms)\n"
        "\n"
        "Kernels of many\n"
        "Kernel (in the median round)  Launches     Time  Share\n"
        "h                                    1  80.0 us    22%\n"
        "g                                    1  70.0 us    19%\n"
        "f                                    1  60.0 us    17%\n"
        "e                                    1  50.0 us    14%\n"
        "d                                    1  40.0 us    11%\n"
        "c                                    1  30.0 us   8.3%\n"
        "2 other kernels                      2  30.0 us   8.3%\n"
    )


def test_the_terminal_report_fits_80_columns():
    comparison = compare(SAMPLES / "attention_compiled", SAMPLES / "attention_after_flop_counter")
    for result in (analyze(SAMPLES), analyze(SAMPLES / "attention_after_flop_counter"), comparison):
        assert max(map(len, render(result).splitlines())) <= 80


def test_a_short_time_is_never_shown_as_the_time(tmp_path):
    text = render(analyze(write_rounds(tmp_path / "x", "a ?b", "?a b")))
    assert "x          faulty     -  0 of 2 rounds" in text
    assert "an estimate is 30.0 us" in text


def test_hundreds_of_sound_benchmarks_are_folded(tmp_path):
    text = render(multiplied(analyze(write_rounds(tmp_path, "a", "a")), 300))
    assert "Not shown: 300 benchmarks" in text
    assert len(text.splitlines()) < 10


def test_markdown_has_what_a_ticket_needs(rope):
    text = render(rope, "markdown")
    for part in ("H100", "CUDA 13.0", "CUPTI 26", "tracepipe analyze rope", "published 304.6 us"):
        assert part in text
    assert f"| `{LOST_KERNEL}` | 1 | yes | **MISSING** |  | 48.6 us |" in text


@pytest.mark.parametrize("name", ["b{}", "{}" + "`|\U0001f600 " * 2000])
def test_any_report_fits_its_limits(rope, name):
    report = multiplied(rope, 1000, name)
    assert len(render(report, "markdown")) < 30_000
    html = render(report, "html")
    assert len(html.encode()) < 5_000_000
    assert ("Left out, to keep" in html) == (len(name) > 1000)


def test_junit_has_a_case_for_each_benchmark(rope):
    suite = ElementTree.fromstring(render(rope, "junit")).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert rope.finding_list[0].message in suite.find("testcase/failure").text


def test_junit_fails_for_an_error_of_no_benchmark(tmp_path):
    write_rounds(tmp_path, "a", "a")
    (tmp_path / "run.log").write_text("launching kernels, a", encoding="utf-16")
    assert "UTF-16" in ElementTree.fromstring(render(analyze(tmp_path), "junit")).find("*/testcase/failure").text


@pytest.mark.parametrize("format_", ["text", *FILE_FORMATS])
def test_no_output_holds_a_control_character(hostile, format_):
    text = render(hostile, format_)
    assert "onerror" in text
    assert format_ == "json" or text.replace("\n", "").isprintable()


def test_names_stay_text_in_markdown(hostile):
    html = MarkdownIt("commonmark").enable("table").render(render(hostile, "markdown"))
    assert not [tag for tag in ("<img", "<em", "<a ") if tag in html]
    first_table = html[: html.index("</table>")]
    assert first_table.count("<td") == first_table.count("</th>") == 6
    assert "1 of 2 rounds" in first_table


def test_names_stay_text_in_csv_and_xml(hostile):
    rows = list(csv.DictReader(io.StringIO(render(hostile, "kernels-csv"))))
    assert [(row["benchmark"][:3], row["name"][:3]) for row in rows] == [("'=1", "b"), ("'=1", "'=1")]
    assert ElementTree.fromstring(render(hostile, "junit")).find("*/testcase").get("name").startswith("=1+1<img")


def test_a_saved_report_renders_the_same_without_the_traces(tmp_path):
    report = analyze(ROPE, out=tmp_path / "first")
    result = tracepipe_command("report", tmp_path / "first/report.json", "--out", tmp_path / "again")
    first, again = (
        {path.name: path.read_bytes() for path in (tmp_path / each).iterdir()} for each in ("first", "again")
    )
    assert sorted(first) == ["junit.xml", "kernels.csv", "report.html", "report.json", "report.md", "rounds.csv"]
    assert (result.returncode, again, load_report(tmp_path / "first/report.json")) == (0, first, report)


def test_reports_beside_the_traces_replace_only_earlier_reports(tmp_path):
    write_rounds(tmp_path, "a", "a")
    assert analyze(tmp_path, out=tmp_path).benchmarks == analyze(tmp_path, out=tmp_path).benchmarks
    (tmp_path / "junit.xml").write_text('<testsuites name="pytest tests"/>')
    with pytest.raises(TracepipeError, match="would be lost"):
        analyze(tmp_path, out=tmp_path)
    assert "pytest" in (tmp_path / "junit.xml").read_text()


def test_a_report_of_version_1_opens_whole():
    """The file is as version 1 wrote it, and must never be refreshed."""
    path = Path(__file__).parent / "stored" / "report-v1.json"

    def is_kept(stored, loaded):
        if isinstance(stored, dict):
            return all(is_kept(value, loaded[key]) for key, value in stored.items())
        return (
            len(stored) == len(loaded) and all(map(is_kept, stored, loaded))
            if isinstance(stored, list)
            else stored == loaded
        )

    stored = json.loads(path.read_text())
    assert stored["schema_version"] == 1
    assert is_kept(stored | {"schema_version": 2}, json.loads(msgspec.json.encode(load_report(path))))


def test_a_report_of_a_later_version_asks_for_an_upgrade(tmp_path, rope):
    (tmp_path / "report.json").write_text(render(rope, "json").replace('"schema_version":2', '"schema_version":3'))
    with pytest.raises(TracepipeError, match="upgrade"):
        load_report(tmp_path / "report.json")


@pytest.mark.parametrize("format_", ["text", *FILE_FORMATS])
def test_every_output_marks_a_doubtful_time(tmp_path, format_):
    assert "doubtful" in render(analyze(write_rounds(tmp_path / "x", "a b", "a b", "a")), format_).lower()


@pytest.mark.parametrize("format_", ["text", "markdown", "html"])
def test_a_cause_that_benchmarks_share_is_said_once(tmp_path, format_):
    for name in "xyz":
        write_rounds(tmp_path / name, "a b", "?a b")
    text = " ".join(render(analyze(tmp_path), format_).split())
    assert (text.count("upgrade to CUDA"), text.count("1 of 2 launches is missing")) == (1, 3)
    assert "The same goes for 2 more findings" in text


def test_the_schemas_are_not_stale():
    assert {path.name: path.read_bytes() for path in SCHEMAS.iterdir()} == schemas(), "run make schemas"


def test_real_output_fits_its_schema(rope):
    comparison = compare(SAMPLES / "attention_compiled", SAMPLES / "attention_after_flop_counter")
    for name, result in {
        "report": rope,
        "comparison": comparison,
        "variants": compare_variants(rope, "variation"),
        "history": history([SAMPLES / "attention_compiled", SAMPLES / "attention_after_flop_counter"]),
    }.items():
        schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
        jsonschema.validate(json.loads(render(result, "json")), schema)


def test_a_round_of_100000_launches_makes_a_small_page(tmp_path):
    for number, count in enumerate([100_000, 99_000]):
        kernels = [event("kernel", f"k{n % 500}", n, 0.5) for n in range(count)]
        (tmp_path / f"round_{number}.json").write_bytes(msgspec.json.encode(kernels))
    html = render(analyze(tmp_path), "html")
    assert len(html) < 200_000
    assert "Left out" not in html


def test_a_long_path_breaks_after_a_slash(tmp_path):
    write_rounds(tmp_path / ("x" * 50) / ("y" * 50), "a")
    assert f"\n{'x' * 50}/\n{'y' * 50}\n" in render(analyze(tmp_path))


def test_terminal_tables_align_wide_characters(tmp_path):
    for name in ("行列", "abcdef"):
        write_rounds(tmp_path / name, "a 核:20", "a 核:20")
    lines = render(analyze(tmp_path)).splitlines()
    assert "abcdef     sound   30.0 us  2 of 2 rounds  calls, rounds" in lines
    assert "行列       sound   30.0 us  2 of 2 rounds  calls, rounds" in lines
    assert "核                                   1  20.0 us    67%" in lines
    assert "a                                    1  10.0 us    33%" in lines


@pytest.mark.parametrize(("format_", "width"), [("text", 40), ("text", 80), ("text", 200), ("markdown", 80)])
def test_a_kernel_has_one_label_in_findings_tables_and_comparisons(tmp_path, format_, width):
    """The finding names only one of two kernels that share a short name, and the tables list both."""
    single, half = "gemm<float>(int)", "gemm<half>(int)"
    base = analyze(write_rounds(tmp_path / "base/x", *[[single, half]] * 2, [single, f"?{half}"]))
    new = analyze(write_rounds(tmp_path / "new/x", *[[single]] * 3))
    assert f"missing: {kernel_label(half)} (launch 2)" in base.finding_list[0].message
    rows = csv.DictReader(io.StringIO(render(base, "kernels-csv")))
    assert {row["name"]: row["label"] for row in rows} == {name: kernel_label(name) for name in (single, half)}
    for result in (base, compare(base, new)):
        labels = re.findall(r"gemm[#\w]*", render(result, format_, width=width))
        assert set(labels) == {kernel_label(single), kernel_label(half)}
