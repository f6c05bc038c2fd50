"""Folders and files behind a URL. No message here quotes an exception, whose text may hold the URL's credentials."""

from typing import Any
from urllib.parse import unquote, urlsplit

from tracepipe.errors import TracepipeError
from tracepipe.files.source import Source
from tracepipe.redaction import public_url

_PACKAGES = {"http": "aiohttp", "https": "aiohttp", "s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs"}


def shown_url(url: str) -> str:
    """Returns the URL as messages show it: without secrets, and percent-decoded if it is a web address."""
    return unquote(public_url(url)) if _is_web(url) else public_url(url)


def remote_size(url: str) -> int:
    return _file_system(url).size(url) or 0


def remote_files(url: str) -> list[Source] | None:
    """Returns the files under a URL, or None if it is not a folder. A web address with a query never is."""
    system = _file_system(url)
    if (_is_web(url) and urlsplit(url).query) or not system.isdir(url):
        return None
    top = system.info(url)["name"].rstrip("/")
    files = []
    for name, info in system.find(url, detail=True).items():
        path = name[len(top) + 1 :]
        if path and not path.endswith("/"):
            shown = unquote(path.partition("?")[0]) if _is_web(url) else path
            files.append(Source(shown, _location_of(name, url, system), info["size"] or 0))
    return files


def _location_of(name: str, url: str, system: Any) -> str:
    """Returns the URL of a listed file. It extends the user's URL, as a listing may omit the host and credentials."""
    top = system._strip_protocol(url).rstrip("/")
    return url + name[len(top) :] if name.startswith(top) and "?" not in url else system.unstrip_protocol(name)


def _is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _file_system(url: str) -> Any:
    import fsspec

    scheme = url.partition("://")[0]
    try:
        system, _ = fsspec.url_to_fs(url)
    except ImportError:
        package = _PACKAGES.get(scheme, "its fsspec package")
        raise TracepipeError(f"{scheme}:// URLs need {package}; install it with pip") from None
    except ValueError:
        raise TracepipeError(f"{public_url(url)} is not a URL that fsspec can open") from None
    system.invalidate_cache()
    return system
