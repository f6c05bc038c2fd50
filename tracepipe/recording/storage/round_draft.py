"""One profiler session on its way to disk: its launches, its output and its trace."""

from contextlib import ExitStack
from pathlib import Path

import msgspec

from tracepipe.manifest import LAUNCH_LOG_NAME
from tracepipe.recording.launch_log.launches import collect_launches
from tracepipe.recording.profiler.export import export_trace
from tracepipe.recording.profiler.lead_in import latest_lead_in
from tracepipe.recording.profiler.sessions import Session
from tracepipe.recording.storage.benchmark_folder import BenchmarkFolder
from tracepipe.recording.storage.output import STREAMS, copy_stream


class RoundDraft:
    """An unsaved round. Create it after the profiler starts, `close` it before that stops, then `export` and `keep`."""

    def __init__(self, folder: BenchmarkFolder, with_output: bool) -> None:
        self.trace = folder.path / f"{_stem(folder)}.tmp"
        self._folder = folder
        self._outputs = {self.trace.with_suffix(suffix): each for suffix, each in STREAMS.items() if with_output}
        self._discarded = b""
        folder.enter("running")
        with ExitStack() as window:
            self.launches = window.enter_context(collect_launches())
            for path, descriptor in self._outputs.items():
                window.enter_context(copy_stream(descriptor, path))
            self._window = window.pop_all()

    def close(self) -> None:
        self._window.close()

    def export(self, session: Session, owner: object) -> None:
        self._folder.enter("export")
        export_trace(session, owner, self.trace, self._read_trace)

    def keep(self, folder: BenchmarkFolder, is_one_round: bool = True) -> None:
        """Saves this as the folder's next round. If the trace holds several rounds, the logs get no round number."""
        stem, number = _stem(folder), folder.rounds if is_one_round else None
        launches = [msgspec.structs.replace(launch, round=number) for launch in self.launches]
        _append(folder.path / LAUNCH_LOG_NAME, msgspec.json.Encoder().encode_lines(launches))
        for path in self._outputs:
            printed = path.read_bytes()
            path.unlink()
            _append(folder.path / f"{stem if is_one_round else 'output'}{path.suffix}", printed)
        self.trace = self.trace.rename(folder.path / f"{stem}.json")
        folder.add_round(latest_lead_in())

    def discard(self) -> None:
        self.close()
        if self.trace.exists():
            self._discarded = self.trace.read_bytes()
        for path in (self.trace, *self._outputs):
            path.unlink(missing_ok=True)

    def _read_trace(self) -> bytes:
        return self._discarded or self.trace.read_bytes()


def _stem(folder: BenchmarkFolder) -> str:
    return f"round_{folder.rounds:03}"


def _append(path: Path, content: bytes) -> None:
    if content:
        with path.open("ab") as file:
            file.write(content)
