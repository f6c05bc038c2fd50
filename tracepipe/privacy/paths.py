"""The paths and URLs in a benchmark's name or parameters."""

import re

from tracepipe.urls import without_secrets

HOME_FOLDER = "homes?|[Uu]sers"

_MAY_BE_PRIVATE = re.compile(rf"""^/|[\s\[(='",:~-]/|\\|(?:{HOME_FOLDER})/""")
_HOME = re.compile(rf"(?<![\w.-])(?:{HOME_FOLDER})[/\\]+(?:[^/\\\]]+(?=[/\\])|[\w.-]+)")
_FOLDERS = re.compile(r"""(?:^|(?<=[\s\[(='",-]))(?:~|[A-Za-z]:)?[/\\]+(?:[^/\\\s'",\[\]]+(?<!-)[/\\]+)+""")
"""Those of an absolute path. pytest joins parameters with a hyphen, so a folder that ends in one is a file."""


def without_homes(text: str) -> str:
    return _HOME.sub("~", text)


def without_folders(text: str) -> str:
    """An absolute path is cut down to its last part, and a home folder becomes `~`."""
    if not _MAY_BE_PRIVATE.search(text):
        return text
    return _FOLDERS.sub("", without_homes(without_secrets(text))).replace("/~", "~")
