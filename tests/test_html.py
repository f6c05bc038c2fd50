"""The HTML report in a real Chromium."""

import shutil
from pathlib import Path

import pytest
from builders import ROPE, write_rounds
from playwright.sync_api import sync_playwright

from tracepipe import analyze, history, render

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
    page.on("request", lambda request: request.url == url or trouble.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda what: trouble.append(what))

    def open_report(result):
        (tmp_path / "out").mkdir(exist_ok=True)
        html = render(analyze(result) if isinstance(result, Path) else result, "html")
        (tmp_path / "out/report.html").write_text(html)
        page.goto(url)
        return page

    yield open_report
    page.close()
    assert trouble == []


def test_the_gap_is_drawn_in_the_grid_and_the_timeline(show):
    page = show(ROPE)
    assert page.inner_text("h1").startswith("FAIL")
    assert page.locator(".rounds svg.missing").count() == 10
    gap, sound = (page.locator(f".timeline svg.{state} rect") for state in ("missing", "recorded"))
    assert gap.bounding_box()["x"] == pytest.approx(sound.nth(5).bounding_box()["x"], abs=3)
    assert gap.bounding_box()["width"] > 80  # though the host paused for most of the round


def test_kernels_sort_by_value_and_not_by_text(show, tmp_path):
    page = show(write_rounds(tmp_path / "run", "a:900 b:1500 c:80"))
    names = page.locator(".kernels td.name")
    assert names.all_inner_texts() == ["b", "a", "c"]
    page.click(".kernels button:text('Total')")
    assert names.all_inner_texts() == ["c", "a", "b"]
    for expected in (["a", "b", "c"], ["c", "b", "a"]):
        page.click(".kernels button:text('Kernel')")
        assert names.all_inner_texts() == expected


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
