"""URLs as they may be shown. Their user, password and query are often credentials."""

import re

_URL = re.compile(r"\b[a-z][a-z0-9+.-]{0,30}://\S*[^\s.,:;)\]'\"]", re.I)
_USER = re.compile(r"://(?:[^/?#]*@|[^/:?#\[]*:(?!\d+(?:[/?#]|$)).*@)")
"""The second form is a password with a slash or the like in it, which someone forgot to encode."""


def public_url(url: str) -> str:
    return re.split(r"[?#]", _USER.sub("://", url), maxsplit=1)[0]


def without_secrets(text: str) -> str:
    """The text with each of its URLs made fit to show."""
    return _URL.sub(lambda url: public_url(url[0]), text) if "://" in text else text
