"""The paths and URLs in a benchmark's name or parameters."""

import re

from tracepipe.urls import without_secrets

_MAY_BE_PRIVATE = re.compile(r"""^/|[\s\[(='",:~-]/|\\|home/|Users/""")
_HOME = re.compile(r"(?<![^\W_])(?:home|Users)[/\\]+(?:[^/\\\]]+(?=[/\\])|[\w.-]+)")
_FOLDERS = re.compile(r"""(?:^|(?<=[\s\[(='",-]))(?:~|[A-Za-z]:)?[/\\]+(?:[^/\\\s'",\[\]]+(?<!-)[/\\]+)+""")
"""Those of an absolute path. pytest joins parameters with a hyphen, so a folder that ends in one is a file."""


def without_folders(text: str) -> str:
    """An absolute path is cut down to its last part, and a home folder becomes `~`."""
    if not _MAY_BE_PRIVATE.search(text):
        return text
    return _FOLDERS.sub("", _HOME.sub("~", without_secrets(text))).replace("/~", "~")
