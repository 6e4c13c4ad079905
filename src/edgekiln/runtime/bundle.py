"""A bundle on disk: a manifest and the files that it lists."""

import json
import shutil
from pathlib import Path

from pydantic import ValidationError

from edgekiln.errors import BundleError
from edgekiln.files import file_hash, whole_file, write_json
from edgekiln.runtime.manifest import FORMAT, Manifest

MANIFEST = "manifest.json"
REPLAY = "replay.npz"


def _damaged(path: Path, fault: str) -> BundleError:
    return BundleError(f"{path}: {fault}, so the bundle is damaged. Fetch it again with `edgekiln pull`.")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise BundleError(f"{folder}: not a bundle (no {MANIFEST}). Name the folder that `edgekiln pull -o` wrote.")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise BundleError(f"{path}: format {fields['format']} is newer than this release reads. Upgrade edgekiln.")
        return Manifest.model_validate(fields)
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise _damaged(path, "not a valid manifest") from error


def read_bundle(folder: Path) -> Manifest:
    """The manifest, once every file has matched its checksum."""
    manifest = read_manifest(folder)
    for name, checksum in manifest.checksums.items():
        if not (folder / name).is_file():
            raise _damaged(folder / name, "missing")
        if file_hash(folder / name) != checksum:
            raise _damaged(folder / name, "wrong checksum")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_json(folder / MANIFEST, manifest)


def checksums(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): file_hash(path) for path in files}


def install_bundle(source: Path, folder: Path) -> Manifest:
    """Copy a checked bundle into `folder`, manifest last. Files that belong to no bundle are left alone."""
    manifest = read_bundle(source)
    try:
        replaceable = set(read_manifest(folder).checksums)
    except BundleError:
        replaceable = set()
        _refuse_to_overwrite(folder, manifest)
    for name in [*manifest.checksums, MANIFEST]:
        with whole_file(folder / name) as scratch:
            shutil.copyfile(source / name, scratch)
    for name in replaceable - set(manifest.checksums):
        (folder / name).unlink(missing_ok=True)
    return manifest


def _refuse_to_overwrite(folder: Path, manifest: Manifest) -> None:
    """Without a readable manifest, a folder is ours only if it holds the replay file that every bundle has."""
    if (folder / REPLAY).exists():
        return
    for name in [*manifest.checksums, MANIFEST]:
        if (folder / name).exists() and file_hash(folder / name) != manifest.checksums.get(name):
            raise BundleError(f"{folder / name}: exists and is not part of a bundle. Pull into another folder.")
