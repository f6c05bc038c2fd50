"""`tracepipe record`, inside the script: sorts its profiler sessions into benchmarks."""

import atexit
import os
import sys
import weakref
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from tracepipe.manifest import FIRST_SESSION, Progress
from tracepipe.recording.profiler import devices
from tracepipe.recording.profiler.lead_in import protect
from tracepipe.recording.profiler.sessions import Session, SessionWatcher, add_watcher
from tracepipe.recording.scripts.request import Request
from tracepipe.recording.scripts.work import Work, find_benchmark, read_work
from tracepipe.recording.settings import warn
from tracepipe.recording.storage.benchmark_folder import BenchmarkFolder
from tracepipe.recording.storage.round_draft import RoundDraft

_patches = ExitStack()


def install() -> None:
    """Starts recording this process's profiler sessions, until it exits."""
    request = Request.from_environment()
    recorder = ScriptRecorder(request)
    replay = torch.cuda.CUDAGraph.replay

    def watched_replay(graph: torch.cuda.CUDAGraph) -> Any:
        recorder.replayed(graph)
        return replay(graph)

    protect(request.settings.lead_in)
    add_watcher(recorder)
    _patches.enter_context(patch.object(torch.cuda.CUDAGraph, "replay", watched_replay))
    os.register_at_fork(after_in_child=recorder.forked)
    atexit.register(recorder.exiting)


def _never_fatal(step: Callable[..., None]) -> Callable[..., None]:
    """Lets the script continue unrecorded if a step fails. The manifest keeps its phase, so analysis reports that."""

    @wraps(step)
    def guarded(recorder: "ScriptRecorder", *arguments: object) -> None:
        if recorder.has_failed:
            return
        try:
            step(recorder, *arguments)
        except Exception as error:
            warn(f"recording failed, and the script continues without it: {error!r}")
            with suppress(Exception):
                recorder.give_up()

    return guarded


class ScriptRecorder(SessionWatcher):
    """Saves each session of a script as a round of the right benchmark.

    Which benchmark that is shows only once the session is over. Until then, it counts as the latest one's next round.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self.has_failed = False
        self._reset()

    def _reset(self) -> None:
        self._works: list[Work] = []
        self._folders: list[BenchmarkFolder] = []
        self._latest: BenchmarkFolder | None = None
        self._draft: RoundDraft | None = None
        self._graphs: list[Hashable] = []
        self._sessions = 0
        self._handled: BaseException | None = None

    @_never_fatal
    def preparing(self, session: Session) -> None:
        self._drop_open_session()
        self._current().enter("setup")
        session.record_shapes |= session.use_cpu  # sizes tell benchmarks apart

    @_never_fatal
    def started(self, session: Session) -> None:
        self._graphs, self._handled = [], sys.exception()
        self._draft = RoundDraft(self._current(), with_output=True)

    def replayed(self, graph: torch.cuda.CUDAGraph) -> None:
        if self._draft:
            self._graphs.append(weakref.ref(graph))

    @_never_fatal
    def stopping(self, session: Session) -> None:
        if self._draft:
            self._draft.close()
            self._current().enter("stopping")

    @_never_fatal
    def stopped(self, session: Session, owner: object) -> None:
        if self._draft:
            self._save_session(self._draft, session, owner)
            self._draft = None

    def _save_session(self, draft: RoundDraft, session: Session, owner: object) -> None:
        draft.export(session, owner)
        logged = [(launch.name, launch.grid) for launch in draft.launches]
        work = read_work(draft.trace, session, logged, self._graphs, devices.precision())
        self._sessions += 1
        if self._is_failing() and not work.is_marked:  # half a round would pass for a benchmark of its own
            draft.discard()
            self._current().enter("running")
            return
        if work.is_idle:  # a schedule ends in such a session, and scripts run one to warm the profiler up
            draft.discard()
        else:
            folder = self._folder_for(work)
            draft.keep(folder, is_one_round=not work.is_marked)
            if folder is not self._current():
                self._current().finish()
                self._latest = folder
        self._current().enter("setup")

    def give_up(self) -> None:
        self.has_failed = True
        if self._latest:
            self._latest.stop_watchdog()
        self._drop_open_session()
        self._current().update(progress=Progress(self._current().rounds, "export"))

    def forked(self) -> None:
        """Starts afresh in a forked child, as the open session and the folders belong to the parent."""
        if self._draft:
            self._draft.close()
        self._reset()

    @_never_fatal
    def exiting(self) -> None:
        """Leaves the manifest in set-up. The supervisor marks it as finished if the exit code shows a clean end."""
        self._drop_open_session()
        if self._latest and not hasattr(sys, "last_value"):  # an uncaught exception leaves its phase on record
            self._latest.enter("setup")

    def _is_failing(self) -> bool:
        """Whether an exception from inside the session is what stops it."""
        return isinstance(sys.exception(), Exception) and sys.exception() is not self._handled

    def _drop_open_session(self) -> None:
        """Discards a session that the script never stopped. It has no trace, so the script never used its time."""
        if self._draft:
            self._draft.discard()
            self._draft = None

    def _current(self) -> BenchmarkFolder:
        self._latest = self._latest or self._new_folder()
        return self._latest

    def _folder_for(self, work: Work) -> BenchmarkFolder:
        index = find_benchmark(self._works, work)
        if index is None:
            folder = self._new_folder() if self._works else self._current()
            folder.update(params={FIRST_SESSION: str(self._sessions - 1)})
            self._works.append(work)
            return folder
        self._works[index] = max(self._works[index], work, key=lambda each: each.device.total())
        return self._folders[index]

    def _new_folder(self) -> BenchmarkFolder:
        number = len(self._folders) + 1
        name = _script_name() + f"-{number}" * (number > 1)
        folder = BenchmarkFolder(Path(self._request.out), name, self._request.settings.timeout)
        self._request.report(folder.path)
        self._folders.append(folder)
        return folder


def _script_name() -> str:
    script = Path(sys.argv[0])
    if script.stem == "__main__":
        return script.absolute().parent.name
    return "script" if script.stem in ("", "-", "-c") else script.stem
