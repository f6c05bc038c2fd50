"""Python runs this at start-up in every process under `tracepipe record`. It waits for torch to be imported."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType


class _TorchWatcher:
    """Importing torch here instead would slow every helper process, and come before the script's own settings."""

    is_searching = False

    def find_spec(self, name: str, path: "Sequence[str] | None", target: object = None) -> "ModuleSpec | None":
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_record(module: ModuleType) -> None:
                execute(module)
                sys.meta_path.remove(self)
                _start_recording()

            spec.loader.exec_module = execute_and_record  # type: ignore[method-assign]
        return spec


def _start_recording() -> None:
    try:
        from tracepipe.recording.scripts.recorder import install

        install()
    except Exception as error:  # the script must run, whatever the recorder makes of its torch
        print(f"tracepipe: cannot record in {sys.executable}: {error}", file=sys.stderr)


def _run_hidden_sitecustomize() -> None:
    """The one that Python would have run, had this not come first on the path."""
    sys.path.remove(os.path.dirname(__file__))
    this = sys.modules.pop(__name__)
    spec = find_spec(__name__)
    sys.modules[__name__] = hidden = module_from_spec(spec) if spec else this
    if spec and spec.loader:
        spec.loader.exec_module(hidden)


sys.meta_path.insert(0, _TorchWatcher())
_run_hidden_sitecustomize()
