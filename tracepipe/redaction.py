"""Removes the private parts of URLs and paths: credentials, queries, and the folders that may name a user."""

import re

_URL = re.compile(r"\b[a-z][a-z0-9+.-]{0,30}://\S*[^\s.,:;)\]'\"]", re.I)
_USER = re.compile(r"://(?:[^/?#]*@|[^/:?#\[]*:(?!\d+(?:[/?#]|$)).*@)")
"""The second form is a password with a slash or the like in it, which someone forgot to encode."""

HOME_FOLDER = "homes?|[Uu]sers"

_MAY_BE_PRIVATE = re.compile(rf"""^/|[\s\[(='",:~-]/|\\|(?:{HOME_FOLDER})/""")
_HOME = re.compile(rf"(?<![\w.-])(?:{HOME_FOLDER})[/\\]+(?:[^/\\\]]+(?=[/\\])|[\w.-]+)")
_FOLDERS = re.compile(r"""(?:^|(?<=[\s\[(='",-]))(?:~|[A-Za-z]:)?[/\\]+(?:[^/\\\s'",\[\]]+(?<!-)[/\\]+)+""")
"""Those of an absolute path. pytest joins parameters with a hyphen, so a folder that ends in one is a file."""


def public_url(url: str) -> str:
    return re.split(r"[?#]", _USER.sub("://", url), maxsplit=1)[0]


def without_secrets(text: str) -> str:
    """The text with each of its URLs made fit to show."""
    return _URL.sub(lambda url: public_url(url[0]), text) if "://" in text else text


def without_homes(text: str) -> str:
    return _HOME.sub("~", text)


def without_folders(text: str) -> str:
    """An absolute path is cut down to its last part, and a home folder becomes `~`."""
    if not _MAY_BE_PRIVATE.search(text):
        return text
    return _FOLDERS.sub("", without_homes(without_secrets(text))).replace("/~", "~")
