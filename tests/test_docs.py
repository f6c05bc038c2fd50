"""What the docs tell users to run, runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from builders import LOST_KERNEL, ROPE, SAMPLES

ROOT = SAMPLES.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_library_examples():
    report, events = (
        subprocess.check_output([sys.executable, "-c", example], cwd=ROOT, text=True)
        for example in blocks("usage.md", "python")
    )
    assert LOST_KERNEL in report
    assert "attention_compiled" in events


def test_the_ci_jobs_fail_and_leave_what_they_upload(tmp_path):
    github, gitlab = map(yaml.safe_load, blocks("reports.md", "yaml"))
    steps = [step["run"] for step in github["jobs"]["benchmarks"]["steps"] if "run" in step]
    assert steps[2] == gitlab["benchmarks"]["script"][2]
    (tmp_path / "traces").symlink_to(ROPE)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"}
    codes = [subprocess.run(step, shell=True, cwd=tmp_path, env=environment).returncode for step in steps[2:]]
    assert codes == [1, 0]
    assert LOST_KERNEL in (tmp_path / "summary.md").read_text()
    assert (tmp_path / gitlab["benchmarks"]["artifacts"]["reports"]["junit"]).exists()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
