"""Reads and writes the manifest. It is replaced atomically, so a crash never leaves half of one."""

from pathlib import Path

import msgspec

from tracepipe.manifest import MANIFEST_NAME, Manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    path = folder / MANIFEST_NAME
    draft = path.with_suffix(".tmp")
    draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    draft.replace(path)


def read_manifest(folder: Path) -> Manifest:
    return msgspec.json.decode((folder / MANIFEST_NAME).read_bytes(), type=Manifest)
