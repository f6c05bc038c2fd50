"""`tracepipe record`, outside the script: runs it, and then tidies up the folders that it wrote."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from tracepipe.errors import TracepipeError
from tracepipe.prose import counted
from tracepipe.recording.scripts.request import Request
from tracepipe.recording.settings import Settings
from tracepipe.recording.storage.folders import prepare_output
from tracepipe.recording.storage.manifest_file import read_manifest, write_manifest
from tracepipe.recording.storage.watchdog import STACKS_NAME

_STARTUP = Path(__file__).with_name("startup")
_NO_SESSION = (
    "the command ran no torch.profiler session with any work in it. If it does not profile, use tracepipe.record() or "
    "pytest --tracepipe=DIR. If it does, its Python needs tracepipe installed, and must keep PYTHONPATH (no -I or -E)"
)


def run_recorded(command: Sequence[str], out: Path, settings: Settings) -> tuple[int, str]:
    """Runs the command with recording on, and returns the exit code and a summary for the user."""
    root = prepare_output(out)
    # This goes in the output folder, because that is the only place that ranks on other machines can reach too.
    with TemporaryDirectory(prefix=".recording-", dir=root) as answers:
        request = Request(str(root), answers, settings)
        code = _run(command, request)
        folders = request.reported()
    stacks = [path for folder in folders if (path := _saved_stacks(folder))]
    if not (code or stacks):
        folders = [folder for folder in folders if _mark_finished(folder)]
        if not folders:
            raise TracepipeError(_NO_SESSION)
    sessions = counted(sum(len(list(folder.glob("round_*.json"))) for folder in folders), "session")
    benchmarks = counted(len({read_manifest(folder).name for folder in folders}), "benchmark")
    summary = f"Recorded {sessions} of {benchmarks}. Next: tracepipe analyze {out}" if folders else "Recorded nothing."
    if stacks:
        return code or 1, f"The script was stopped; see its stacks in {out / min(stacks).relative_to(root)}. {summary}"
    return code, f"The command failed with exit code {code}. {summary}" if code else summary


def _run(command: Sequence[str], request: Request) -> int:
    search_path = os.pathsep.join(filter(None, [str(_STARTUP), os.getenv("PYTHONPATH")]))
    try:
        process = subprocess.Popen(command, env=os.environ | request.as_environment() | {"PYTHONPATH": search_path})
    except OSError as error:
        raise TracepipeError(f"cannot run {command[0]}: {error.strerror}") from None
    # A terminal sends Ctrl-C to the script as well; a CI runner may terminate this process alone.
    handlers = {
        signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: process.terminate()),
    }
    code = process.wait()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def _saved_stacks(folder: Path) -> Path | None:
    """Returns the file of stacks, if a timeout wrote any. Removes an empty one, as the script cannot do that."""
    path = folder / STACKS_NAME
    if path.exists() and path.stat().st_size:
        return path
    path.unlink(missing_ok=True)
    return None


def _mark_finished(folder: Path) -> bool:
    """Marks a folder as finished after a clean exit. If it has no round, removes it and returns False."""
    manifest = read_manifest(folder)
    if manifest.progress and manifest.progress.phase == "setup":
        if manifest.progress.round == 0:
            shutil.rmtree(folder)
            return False
        manifest.progress = None
        write_manifest(folder, manifest)
    return True
