"""Replaces a bundle under its readers, who see the old one or the new one, even if the power fails.

The new bundle first appears whole in a hidden folder, and readers use that for as long as it is there.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from edgekiln.errors import BundleError, EdgekilnError
from edgekiln.files import file_hash, flush_to_disk, whole_file, whole_folder
from edgekiln.runtime.bundle import MANIFEST, REPLAY, copy_bundle, read_bundle, read_manifest
from edgekiln.runtime.manifest import Manifest

INCOMING = ".incoming"
Value = TypeVar("Value")


def read_steadily(folder: Path, read: Callable[[Path], Value]) -> Value:
    """`read(folder)`, again if a new bundle arrived meanwhile."""
    while True:
        before = _stamps(folder)
        try:
            value = read(folder / INCOMING if before[0] and _is_whole(folder / INCOMING) else folder)
        except (EdgekilnError, OSError, ValueError):
            if _stamps(folder) == before:
                raise
        else:
            if _stamps(folder) == before:
                return value


def _stamps(folder: Path) -> list[tuple[int, int] | None]:
    def stamp(manifest: Path) -> tuple[int, int] | None:
        try:
            status = manifest.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    return [stamp(folder / INCOMING / MANIFEST), stamp(folder / MANIFEST)]


def install_bundle(source: Path, folder: Path) -> Manifest:
    """Files that belong to no bundle are left alone."""
    from filelock import FileLock

    manifest = read_bundle(source)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if _is_whole(folder / INCOMING):
            _move_in(folder)  # A killed writer's.
        _refuse_to_overwrite(folder, manifest)
        with whole_folder(folder / INCOMING) as incoming:
            copy_bundle(source, incoming)
            for name in [*manifest.checksums, MANIFEST]:
                flush_to_disk(incoming / name)
        _move_in(folder)
    return manifest


def _is_whole(folder: Path) -> bool:
    try:
        return bool(read_bundle(folder))
    except BundleError:
        return False


def _listed(folder: Path) -> set[str]:
    try:
        return set(read_manifest(folder).checksums)
    except BundleError:
        return set()


def _move_in(folder: Path) -> None:
    incoming = folder / INCOMING
    names = list(read_manifest(incoming).checksums)
    for name in _listed(folder).difference(names):
        (folder / name).unlink(missing_ok=True)
    for name in [*names, MANIFEST]:
        with whole_file(folder / name) as scratch:
            shutil.copyfile(incoming / name, scratch)
            flush_to_disk(scratch)
    shutil.rmtree(incoming.rename(folder / f".{INCOMING}.{file_hash(incoming / MANIFEST)[:8]}.tmp"))


def _refuse_to_overwrite(folder: Path, manifest: Manifest) -> None:
    """A file is ours if the manifest lists it. Without a readable one, the replay file marks a folder as a bundle."""
    if not (ours := _listed(folder)) and (folder / REPLAY).exists():
        return
    for name in {*manifest.checksums, *([] if ours else [MANIFEST])} - ours:
        if (folder / name).exists() and file_hash(folder / name) != manifest.checksums.get(name):
            raise BundleError(f"{folder / name}: exists and is not part of a bundle. Pull into another folder.")
