"""Saves a stopped session's trace. torch can export it only once, so a later export by the user gets a copy."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tracepipe.errors import TracepipeError
from tracepipe.recording.profiler.overlay import Overlay
from tracepipe.recording.settings import warn


def export_trace(session: Any, owner: Any, path: Path, read_again: Callable[[], bytes]) -> None:
    """Writes the session's trace to `path`.

    `owner` is the torch.profiler.profile that ran the session, if any. `read_again` returns the trace's bytes, and is
    used if the user's code exports the session later.
    """
    # With the cupti_monitor back end, the session traces only the host, and its owner merges in the device's events.
    if getattr(owner, "use_device", None) and not session.use_device:
        _export_owner(session, owner, path, read_again)
    else:
        results = session.kineto_results
        try:
            session.export_chrome_trace(str(path))
        finally:
            session.kineto_results = Overlay(results, save=lambda target: _copy(read_again, target))
    if not path.exists():  # Kineto raises no error when it cannot write
        raise TracepipeError(f"the profiler could not write {path}; check that the disk has room")


def _export_owner(session: Any, owner: Any, path: Path, read_again: Callable[[], bytes]) -> None:
    export, results = type(owner).export_chrome_trace, session.kineto_results

    def export_again(path: str, *arguments: Any, **options: Any) -> None:
        if owner.profiler.kineto_results is results:
            _copy(read_again, path)
        else:  # a later cycle, which was not recorded
            export(owner, path, *arguments, **options)

    owner.export_chrome_trace = export_again
    export(owner, str(path))
    if hasattr(owner, "wait_for_exports"):
        owner.wait_for_exports()


def _copy(read_again: Callable[[], bytes], target: str) -> None:
    try:
        with (gzip.open if target.endswith(".gz") else open)(target, "wb") as file:
            file.write(read_again())
    except OSError as error:  # torch only prints this too, and the script must not fail for being recorded
        warn(f"the trace was not exported: {error}")
