"""One benchmark's folder while it is recorded. Whenever the process dies, the manifest says how far it got."""

import shutil
from pathlib import Path
from typing import Any

import msgspec

from tracepipe.manifest import Manifest, Phase, Progress
from tracepipe.model import LeadIn
from tracepipe.recording.profiler import devices
from tracepipe.recording.storage.folders import claim_folder
from tracepipe.recording.storage.manifest_file import write_manifest
from tracepipe.recording.storage.ranks import current_rank
from tracepipe.recording.storage.watchdog import Watchdog


class BenchmarkFolder:
    """Keeps a benchmark's manifest up to date. `rounds` counts the saved rounds, and `timeout` is for each phase."""

    def __init__(self, out: Path, name: str, timeout: float | None, **facts: Any) -> None:
        rank = current_rank()
        self.path, run = claim_folder(out, name, rank)
        self.rounds = 0
        self._manifest = Manifest(tracepipe_manifest=1, name=name, run=run, **facts)
        self._timeout = timeout
        self._watchdog: Watchdog | None = None
        if rank:
            self._manifest.rank, self._manifest.world_size = rank.number, rank.world_size
        self._note_settings()

    def enter(self, phase: Phase, is_warm_up: bool = False) -> None:
        self.update(progress=Progress(None if is_warm_up else self.rounds, phase))
        if self._timeout:
            self._watchdog = self._watchdog or Watchdog(self.path, self._timeout)
            self._watchdog.restart()

    def add_round(self, lead_in: LeadIn | None) -> None:
        """Counts a saved round. The manifest keeps the longest lead-in, marked as enough only if every round's was."""
        lead_ins = [lead_in, self._manifest.lead_in] if self.rounds else [lead_in]
        launches = max(each.launches if each else 0 for each in lead_ins)
        is_enough = all(each and each.is_enough for each in lead_ins)
        self.rounds += 1
        self._note_settings(lead_in=LeadIn(launches, is_enough) if launches else None)

    def _note_settings(self, **facts: Any) -> None:
        """Updates the GPU and the precision flags, as a benchmark may first use a GPU or set a flag in a round."""
        self.update(environment=devices.environment(), precision=devices.precision(), **facts)

    def update(self, **facts: Any) -> None:
        manifest = msgspec.structs.replace(self._manifest, **facts)
        if manifest != self._manifest:
            write_manifest(self.path, manifest)
            self._manifest = manifest

    def stop_watchdog(self) -> None:
        if self._watchdog:
            self._watchdog.stop()
            self._watchdog = None

    def finish(self) -> None:
        self.stop_watchdog()
        self.update(progress=None)

    def discard(self) -> None:
        self.stop_watchdog()
        shutil.rmtree(self.path)
