"""A bundle on disk: a manifest and the files that it lists."""

import json
import shutil
from pathlib import Path

from pydantic import ValidationError

from edgekiln.errors import BundleError
from edgekiln.files import file_hash, write_json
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


def labels_file(labels: list[str]) -> bytes:
    """One a line, so a line break inside a label becomes a space."""
    return "".join(f"{' '.join(label.splitlines())}\n" for label in labels).encode()


def copy_bundle(source: Path, folder: Path) -> None:
    for name in [*read_bundle(source).checksums, MANIFEST]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
