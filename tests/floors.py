"""Prints the oldest dependencies that pyproject.toml allows, as requirements for `make test-oldest`."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    print(requirement.replace(">=", "==", 1))
