"""One round of a harness whose timer may, or may not, run a profiler of its own."""

import torch

from tracepipe.errors import TracepipeError
from tracepipe.recording.profiler.conditions import note_other_threads
from tracepipe.recording.profiler.devices import synchronize
from tracepipe.recording.profiler.sessions import Session, SessionWatcher, is_profiling, start_profiler
from tracepipe.recording.storage.benchmark_folder import BenchmarkFolder
from tracepipe.recording.storage.round_draft import RoundDraft


class HarnessRound(SessionWatcher):
    """Saves the session in which the benchmark ran. It starts one itself, unless the harness's timer does."""

    def __init__(self, folder: BenchmarkFolder) -> None:
        self.has_run = False
        self._folder = folder
        self._draft: RoundDraft | None = None
        self._own: torch.profiler.profile | None = None
        self._is_kept = False

    def begin(self, with_own_profiler: bool) -> None:
        if is_profiling():
            self.started(None)
        elif with_own_profiler:
            synchronize()
            self._own = start_profiler()

    def end(self) -> bool:
        """Ends the round, and returns whether this class started the profiler, and not the harness."""
        own = self._own
        if own:
            synchronize()
            self._own = None
            own.stop()
        if not self._is_kept:
            raise TracepipeError(
                "--tracepipe cannot record this test: a torch.profiler session spans several rounds, "
                "or the test profiles only some of its rounds"
            )
        return own is not None

    def abandon(self) -> None:
        """Discards an unsaved round and stops the profiler that this class started. The manifest keeps its phase."""
        draft, own, self._draft, self._own = self._draft, self._own, None, None
        if draft:
            draft.discard()
        if own:
            own.stop()

    def preparing(self, session: Session) -> None:
        self.abandon()  # two profilers cannot run at once

    def started(self, session: Session | None) -> None:
        if not self._is_kept:
            self._draft = RoundDraft(self._folder, with_output=True)
            note_other_threads()

    def stopping(self, session: Session) -> None:
        if self._draft:
            self._draft.close()
            self._folder.enter("stopping")

    def stopped(self, session: Session, owner: object) -> None:
        if self._draft and self.has_run:
            self._draft.export(session, owner)
            self._draft.keep(self._folder)
            self._draft, self._is_kept = None, True
        self.abandon()
