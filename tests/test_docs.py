"""What the docs tell users to run, runs."""

import os
import re
import shutil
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


def run_steps(steps, folder, **variables):
    """The exit code of each step."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path} | variables
    return [subprocess.run(["bash", "-c", step], cwd=folder, env=environment).returncode for step in steps]


def ci_jobs():
    github, gitlab = map(yaml.safe_load, blocks("reports.md", "yaml"))
    return [step for step in github["jobs"]["benchmarks"]["steps"] if "run" in step], gitlab["benchmarks"]


def test_the_ci_jobs_write_their_reports_though_pytest_fails(tmp_path):
    github, gitlab = ci_jobs()
    (tmp_path / "traces").symlink_to(ROPE)
    steps = [each["run"] for each in github if "!cancelled()" in each.get("if", "")]
    assert run_steps(steps, tmp_path, GITHUB_STEP_SUMMARY="summary.md") == [1, 0]
    assert LOST_KERNEL in (tmp_path / "summary.md").read_text()
    shutil.rmtree(tmp_path / "report")
    assert run_steps(["set -e\nfalse || failed=1\n" + "\n".join(gitlab["script"][2:])], tmp_path) == [1]
    assert gitlab["script"][1].endswith("|| failed=1")
    assert (tmp_path / gitlab["artifacts"]["reports"]["junit"]).exists()


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_the_ci_jobs_keep_main_and_gate_a_pull_request(tmp_path, service):
    github, gitlab = ci_jobs()

    def job(sample, is_main, commit):
        (tmp_path / "traces").unlink(missing_ok=True)
        (tmp_path / "traces").symlink_to(SAMPLES / sample)
        other = "== 'pull_request'" if is_main else "== 'push'"
        steps = [each["run"] for each in github[2:] if other not in each.get("if", "")]
        script = "\n".join(["set -e", *(steps if service == "github" else gitlab["script"][2:])])
        variables = {"GITHUB_STEP_SUMMARY": "summary.md", "CI_DEFAULT_BRANCH": "main"}
        variables |= {"GITHUB_SHA": commit, "CI_COMMIT_SHORT_SHA": commit, "CI_COMMIT_BRANCH": "main" * is_main}
        return run_steps([script], tmp_path, **variables)

    assert job("attention_compiled", False, "0") == [0]  # there is nothing to hold it against yet
    assert [job("attention_compiled", True, commit) for commit in "12"] == [[0], [0]]
    assert job("attention_compiled", False, "3") == [0]
    assert job("attention_after_flop_counter", False, "4") == [1]
    assert sorted(path.name for path in (tmp_path / "main").iterdir()) == ["1.json", "2.json"]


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
