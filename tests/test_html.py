"""The HTML report in a real Chromium."""

import random
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from builders import ROPE, events, steps, write_rounds, write_trace
from msgspec import structs
from playwright.sync_api import expect, sync_playwright

from tracepipe import analyze, history, render
from tracepipe.model import Environment
from tracepipe.names import kernel_label

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test on any request, error or dialog."""
    page, trouble = browser.new_page(), []
    url = (tmp_path / "out/report.html").as_uri()
    page.on("request", lambda request: request.url.partition("#")[0] == url or trouble.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda what: trouble.append(what))

    def open_report(result, anchor=""):
        (tmp_path / "out").mkdir(exist_ok=True)
        html = render(analyze(result) if isinstance(result, Path) else result, "html")
        assert len(html.encode()) < 5_000_000
        (tmp_path / "out/report.html").write_text(html, encoding="utf-8")
        page.goto("about:blank")
        page.goto(url + anchor)
        page.wait_for_selector("#filter")
        return page

    yield open_report
    page.close()
    assert trouble == []


def copies(report, names):
    """The report's first benchmark and its findings, under each of the names."""
    return structs.replace(
        report,
        benchmarks=[structs.replace(report.benchmarks[0], name=name) for name in names],
        finding_list=[structs.replace(each, benchmark=name) for name in names for each in report.finding_list],
    )


def with_kernel_name(benchmark, name):
    return structs.replace(benchmark, kernels=[structs.replace(benchmark.kernels[0], name=name)])


def noise(length):
    """Text that cannot be compressed to less than half its length."""
    return random.Random(0).randbytes(length // 2).hex()


def write_ranks(folder, *rounds):
    """Two rounds on each rank. Each rank has a GPU of another name."""
    for rank, round_ in enumerate(rounds):
        metadata = {"distributedInfo": {"rank": rank}, "deviceProperties": [{"id": 0, "name": f"Model {rank}"}]}
        write_trace(folder / f"rank{rank}.json", steps(round_, round_), **metadata)
    return folder


def test_the_gap_is_drawn_in_the_strips_and_the_timeline(show):
    page = show(ROPE)
    assert page.inner_text("h1").startswith("FAIL")
    assert page.locator(".rounds .missing").count() == 10
    gap, sound = (page.locator(f".timeline .{state}") for state in ("missing", "recorded"))
    assert gap.bounding_box()["x"] == pytest.approx(sound.nth(5).bounding_box()["x"], abs=3)
    assert gap.bounding_box()["width"] > 80  # though the host paused for most of the round


def test_each_of_1000_benchmarks_has_a_section_that_is_drawn_when_it_opens(show):
    page = show(copies(analyze(ROPE), [f"size={number}" for number in range(1000)]))
    assert [page.locator(each).count() for each in (".benchmark", "#benchmarks a[href]", ".left-out")] == [
        1000,
        1000,
        0,
    ]
    last = page.locator(".benchmark").last
    assert last.locator("table").count() == 0
    page.click("#benchmarks a:text-is('size=999')")
    expect(last.locator(".kernels tbody tr")).to_have_count(6)
    expect(last).to_be_in_viewport()
    last.locator("> summary").click()
    page.click("#benchmarks a:text-is('size=999')")
    expect(last.locator(".kernels")).to_be_visible()


def test_the_filter_hides_rows_and_sections(show, tmp_path):
    for name, second_round in (("add_1", "a b"), ("add_2", "?a b"), ("mul_1", "?a b")):
        write_rounds(tmp_path / "run" / name, "a b", second_round)
    page = show(tmp_path / "run")
    page.fill("#filter", "ADD faulty")
    assert page.locator("#benchmarks a:visible").all_inner_texts() == ["add_2"]
    assert page.locator(".benchmark b:visible").all_inner_texts() == ["add_2"]
    assert page.inner_text("output") == "1 of 3"
    page.click("article a:has-text('mul_1')")  # a link to a hidden section clears the filter
    expect(page.locator(".benchmark:visible")).to_have_count(3)


def test_the_page_says_which_sections_did_not_fit(show, tmp_path):
    report = copies(analyze(write_rounds(tmp_path / "x", "a", "a")), ["huge", "small"])
    report.benchmarks[0] = with_kernel_name(report.benchmarks[0], noise(8_000_000))
    page = show(report)
    assert "1 of 2 sections" in page.inner_text(".left-out")
    assert page.locator("#benchmarks a[href]").all_inner_texts() == ["small"]
    page.click(".benchmark > summary")
    expect(page.locator(".kernels td.name")).to_have_text("a")


def test_without_scripts_the_verdict_findings_and_table_show(browser):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(render(analyze(ROPE), "html"))
    text = page.inner_text("body")
    assert not page.is_visible("#filter")
    page.close()
    for part in ("FAIL", "1 of 6 launches is missing", "635.9 us", "scripts are blocked"):
        assert part in text


def test_a_section_gives_the_reason_for_its_status(show, tmp_path):
    write_rounds(tmp_path / "x", *["a"] * 5)
    (tmp_path / "x/round_2.json").unlink()
    page = show(tmp_path / "x")
    assert page.inner_text(".benchmark > summary").endswith("4 of 4 rounds error: unfinished")
    assert "The numbering skips round 2" in page.inner_text(".benchmark .message")


def test_each_rank_shows_the_skew_its_gpu_and_all_ranks(show, tmp_path):
    page = show(write_ranks(tmp_path / "x", "a:10", "a:90"))
    for rank in (0, 1):
        section = page.locator(f".benchmark:has(b:text('rank {rank}'))")
        assert "Rank 1 takes 90.0 us" in section.locator(".message").inner_text()
        assert f"Recorded on GPU Model {rank}" in section.inner_text()
        assert section.locator(".ranks td.main").all_inner_texts() == ["10.0 us", "90.0 us"]
        assert section.locator(".rank-kernels td").all_inner_texts() == ["a", "10.0 us", "90.0 us"]


def test_a_link_leads_to_the_same_benchmark_and_rank_in_the_next_run(show, tmp_path):
    write_ranks(tmp_path / "run/f[x]", "a", "a")
    write_rounds(tmp_path / "run/other", "a", "a")
    link = show(tmp_path / "run").locator("#benchmarks a").nth(1).get_attribute("href")
    assert link.startswith("#f-x-rank-1-")
    write_ranks(tmp_path / "run/f(x)", "a", "a")  # it comes first, and differs only in its punctuation
    page = show(tmp_path / "run", link)
    assert page.inner_text(f"{link}[open] b") == "f[x], rank 1"


def test_a_full_name_is_whole(show, tmp_path):
    name = f"kernel<{'int, ' * 2000}int>()"
    page = show(write_rounds(tmp_path / "x", [name], [name]))
    page.click(".kernels summary")
    assert page.inner_text(".kernels details > code") == name


def test_the_header_counts_the_gpus_that_it_does_not_name(show, tmp_path):
    report = copies(analyze(write_rounds(tmp_path / "x", "a", "a")), "abcdef")
    for each in report.benchmarks:
        each.environment = Environment(gpu=each.name)
    assert "GPU d; and 2 more set-ups" in show(report).inner_text("header")


def test_sorting_covers_the_kernels_that_are_not_yet_shown(show, tmp_path):
    round_ = [f"k{number}" for number in range(150)] + ["often:1"] * 3
    write_trace(tmp_path / "x/trace.json", events(round_))
    page = show(tmp_path / "x")
    names = page.locator(".kernels td.name")
    assert "often" not in names.all_inner_texts()
    page.click(".kernels button:text('Count')")
    assert names.first.inner_text() == "often"
    page.click("button:text('Show all 151 kernels')")
    assert names.count() == 151


def test_the_first_click_puts_the_largest_number_first(show, tmp_path):
    write_rounds(tmp_path / "run/long", "a:900 b:1500 c:80")
    write_rounds(tmp_path / "run/longer", "d:9000")
    page = show(tmp_path / "run")
    names = page.locator(".kernels").first.locator("td.name")
    for heading, expected in (("Kernel", "abc"), ("Kernel", "cba"), ("Total", "bac"), ("Total", "cab")):
        page.click(f".kernels button:text('{heading}')")
        assert names.all_inner_texts() == list(expected)
    page.click("#benchmarks button:text('Time')")
    assert page.locator("#benchmarks a").all_inner_texts() == ["longer", "long"]


def test_every_round_is_plotted_and_can_be_listed(show, tmp_path):
    page = show(write_rounds(tmp_path / "x", *["a b"] * 58, "a b:90", "?a b"))
    complete, faulty = (page.get_attribute(f"path.{kind}", "d") for kind in ("complete", "bad"))
    assert (complete.count("M"), complete.endswith("M58 0h0"), faulty) == (59, True, "M59 99h0")
    numbers = page.locator(".rounds td:first-child")
    assert numbers.first.inner_text() == "59"
    page.click("button:text('Show all 60 rounds')")
    assert numbers.count() == 60


@pytest.mark.parametrize("is_older_report", [False, True])
def test_a_round_that_lost_300_of_400_launches_is_drawn_a_quarter_whole(show, tmp_path, is_older_report):
    report = analyze(write_rounds(tmp_path / "x", "a " * 400, "?a " * 100 + "a " * 100 + "?a " * 200))
    if is_older_report:
        report.benchmarks[0].rounds[1].more_differences = ()
    page = show(report)
    lane = page.locator(".rounds .bad .lane")
    lane.scroll_into_view_if_needed()
    is_missing = lane.evaluate(
        """(lane) => {
            const { x, y, width } = lane.getBoundingClientRect();
            return [1, 3, 5, 7].map((eighth) => document.elementFromPoint(x + width * eighth / 8, y + 5) !== lane);
        }"""
    )
    assert is_missing == ([True, True, True, False] if is_older_report else [True, False, True, True])


def test_a_kernel_has_one_label_on_the_whole_page(show, tmp_path):
    single, half = "gemm<float>(int)", "gemm<half>(int)"
    page = show(write_rounds(tmp_path / "x", [single, half], [single, f"?{half}"]))
    label = kernel_label(half)
    assert f"missing: {label} (launch 2)" in page.inner_text("article")
    assert page.inner_text(".excerpt .bad .name") == label
    assert label in page.get_attribute(".rounds .missing", "title")
    assert page.locator(".kernels details", has_text=label).locator("> code").text_content() == half


@pytest.mark.parametrize("lost", [1, 3])
def test_lost_first_launches_show_though_no_round_is_complete(show, tmp_path, lost):
    page = show(write_rounds(tmp_path / "x", *["?a " * lost + "b c"] * 2))
    boxes = [each.bounding_box() for each in page.locator(".timeline .box").all()]
    assert len(boxes) == lost + 2
    assert min(each["width"] for each in boxes) > 50
    assert all(left["x"] + left["width"] <= right["x"] + 1 for left, right in pairwise(boxes))


def test_a_kernel_that_ran_in_place_of_the_logged_ones_is_not_called_expected(show, tmp_path):
    write_rounds(tmp_path / "x", "a b", "a b", log="triton_poi_fused_0 triton_poi_fused_0")
    page = show(tmp_path / "x")
    rows = [each.locator("td").all_inner_texts() for each in page.locator(".excerpt tbody tr").all()]
    assert {row[0]: row[2] for row in rows} == {"a": "not in log", "b": "not in log", "triton_poi_fused_0": "yes"}


def test_a_missing_launch_is_not_labelled_like_a_count(show, tmp_path):
    page = show(write_rounds(tmp_path / "x", "a b c d", "a b c ?d"))
    expect(page.locator(".timeline .missing")).to_have_text("launch 4 missing")


def test_hatching_has_a_legend(show, tmp_path):
    report = analyze(write_rounds(tmp_path / "x", "a b", "a b"))
    report.benchmarks[0].rounds[1].complete = False  # as an impossible timestamp makes it
    page = show(report)
    assert page.locator(".rounds .hatched").count() == 1
    assert "no usable time" in page.inner_text(".legend span:has(.hatched)")


@pytest.mark.parametrize("has_ranks", [False, True])
def test_on_a_phone_each_time_is_beside_its_name_and_nothing_is_clipped(show, tmp_path, has_ranks):
    page = show(write_ranks(tmp_path / ("long_name_" * 8), *["a b"] * 4) if has_ranks else ROPE)
    page.set_viewport_size({"width": 390, "height": 800})
    for table in ("#benchmarks", ".kernels"):
        name, time = (page.locator(f"{table} td.{cell}").first.bounding_box() for cell in ("name", "main"))
        assert name["y"] == time["y"]
        assert name["x"] + name["width"] <= time["x"] + 1 < time["x"] + time["width"] <= 390
    page.wait_for_function(
        """() => [...document.querySelectorAll("html, .scroll, .body, th, td, .box")]
            .every((each) => each.scrollWidth <= each.clientWidth + 1)""",
        timeout=5000,
    )


def test_light_and_dark(show):
    page, backgrounds = show(ROPE), set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_markup_in_names_stays_text(show, tmp_path):
    name = "\"'><img src=x onerror=alert(1)>"
    page = show(write_rounds(tmp_path / name, [name, "b"], [f"?{name}", "b"]))
    assert page.locator("img").count() == 0
    assert page.inner_text("#benchmarks td.name a").strip() == name
    assert name in page.inner_text(".benchmark > summary")


def test_a_history_has_a_plot_for_each_benchmark(show, tmp_path):
    for run, (x, y) in enumerate([("a", "b")] * 3 + [("a c", "b"), ("a c", "?b")]):
        write_rounds(tmp_path / f"runs/night{run}/steady", y, y)
        write_rounds(tmp_path / f"runs/night{run}/grown", x, x)
    label = "</script><img src=x>"
    page = show(history([analyze(each, label=label + each.name) for each in sorted((tmp_path / "runs").iterdir())]))
    assert [each.split()[0] for each in page.locator(".series h3").all_inner_texts()] == ["grown", "steady"]
    assert [page.locator(f"path.{part}").count() for part in ("line", "step", "dot.bad")] == [2, 1, 1]
    page.hover(".plot svg", position={"x": 2, "y": 20})
    assert page.get_attribute(".plot", "data-run") == label + "night0"
    page.fill("#filter", "STEAD")
    assert page.locator(".series:visible").count() == 1


def test_a_section_has_tables_of_operators_and_of_kinds_of_work(show, tmp_path):
    page = show(write_rounds(tmp_path / "x", *["a@mm", "a@mm b@add"] * 2))
    assert sorted(page.locator(".operators td.name").all_inner_texts()) == ["add", "mm"]
    assert page.locator(".kinds td.main").all_inner_texts() == ["20.0 us", "10.0 us", "30.0 us"]


def test_a_doubt_is_not_drawn_as_a_proven_loss(show, tmp_path):
    page = show(write_rounds(tmp_path / "run", "a b c", "a b c", "a -b c"))
    page.wait_for_selector(".timeline .box.doubtful")
    assert (page.locator(".rounds .box.doubtful").count(), page.locator(".box.missing").count()) == (1, 0)
    assert "MISSING" not in page.inner_text("main")


def test_the_faulty_rank_starts_open(show, tmp_path):
    for rank in range(6):
        write_rounds(tmp_path / f"run/x/rank{rank}", "a b", "a ?b" if rank == 3 else "a b")
    page = show(tmp_path / "run")
    assert "rank 3" in page.inner_text("#sections > details[open] > summary")


def test_spill_over_is_not_drawn_as_launches_of_the_round(show, tmp_path):
    page = show(write_rounds(tmp_path / "run", "!x !y a b", "a b"))
    assert page.inner_text(".rounds th.strips") == "Launches 1 to 2"
