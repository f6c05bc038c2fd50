"""Removes the private parts of URLs and paths: credentials, queries, and the folders that may name a user."""

import re

_URL = re.compile(r"\b[a-z][a-z0-9+.-]{0,30}://\S*[^\s.,:;)\]'\"]", re.I)
_USER = re.compile(r"://(?:[^/?#]*@|[^/:?#\[]*:(?!\d+(?:[/?#]|$)).*@)")
"""Matches a URL's credentials. The second alternative is for a password with an unencoded `/`, `?` or `#`."""

HOME_FOLDER = "homes?|[Uu]sers"

_MAY_BE_PRIVATE = re.compile(rf"""^/|[\s\[(='",:~-]/|\\|(?:{HOME_FOLDER})/""")
_HOME = re.compile(rf"(?<![\w.-])(?:{HOME_FOLDER})[/\\]+(?:[^/\\\]]+(?=[/\\])|[\w.-]+)")
_FOLDERS = re.compile(r"""(?:^|(?<=[\s\[(='",-]))(?:~|[A-Za-z]:)?[/\\]+(?:[^/\\\s'",\[\]]+(?<!-)[/\\]+)+""")
"""Matches the folders of an absolute path.

pytest joins parameters with a hyphen, so a part that ends in a hyphen is a file name followed by another path.
"""


def public_url(url: str) -> str:
    """Returns the URL without its credentials, query and fragment."""
    return re.split(r"[?#]", _USER.sub("://", url), maxsplit=1)[0]


def without_secrets(text: str) -> str:
    """Returns the text with the credentials, query and fragment removed from each URL in it."""
    return _URL.sub(lambda url: public_url(url[0]), text) if "://" in text else text


def without_homes(text: str) -> str:
    return _HOME.sub("~", text)


def without_folders(text: str) -> str:
    """Returns the text with each absolute path cut down to its last part, and each home folder replaced by `~`."""
    if not _MAY_BE_PRIVATE.search(text):
        return text
    return _FOLDERS.sub("", without_homes(without_secrets(text))).replace("/~", "~")
