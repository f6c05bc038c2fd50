"""s3:// URLs, against a real S3 server on loopback."""

import json
import os
import shutil

import pytest
from builders import ROPE, tracepipe_command

from tracepipe import analyze, render

pytestmark = pytest.mark.skipif(not shutil.which("rclone"), reason="needs rclone 1.65 or later on PATH")


def test_folders_and_archives_in_a_bucket(tmp_path, start, free_port):
    shutil.copytree(ROPE, tmp_path / "store/bucket" / ROPE.name)
    shutil.make_archive(tmp_path / "store/bucket/artifact", "zip", ROPE)
    for night in ("1", "2"):
        analyze(ROPE, out=tmp_path / "store/nightly/main" / night, label=f"commit{night}")
    address = f"127.0.0.1:{free_port}"
    start("rclone", "serve", "s3", tmp_path / "store", "--addr", address, "--auth-key", "key,secret", port=free_port)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }
    local = json.loads(render(analyze(ROPE), "json"))
    for url in (f"s3://bucket/{ROPE.name}", "s3://bucket/artifact.zip"):
        report = json.loads(tracepipe_command("analyze", url, "--format", "json", env=environment).stdout)
        assert (report["benchmarks"], report["findings"]) == (local["benchmarks"], local["findings"])
    followed = tracepipe_command("history", "s3://nightly/main", "--format", "json", env=environment)
    assert [each["label"] for each in json.loads(followed.stdout)["runs"]] == ["commit1", "commit2"]
    assert "does not exist" in tracepipe_command("analyze", "s3://bucket/absent", env=environment).stderr
