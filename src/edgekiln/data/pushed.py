"""A data set whose images stay in the DVC remote until a stage reads them."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from edgekiln.data.index import INDEX, ORIGIN, Sample
from edgekiln.data.storage import Storage
from edgekiln.errors import DataError, MissingSourceError
from edgekiln.files import read_json, whole_file, whole_folder, write_json
from edgekiln.progress import note, progress
from edgekiln.runtime.parallel import MANY_JOBS, executor_for, map_ahead
from edgekiln.settings.plans import Pushed

POINTER = "pushed.json"
OBJECTS = "objects.json"
PUSH = "`dvc repro ingest`, commit, `dvc push` and `git push`"
BATCH = 128


def _read(remote: Storage, md5s: Sequence[str]) -> list[bytes]:
    try:
        contents = (remote / "files/md5").read([f"{md5[:2]}/{md5[2:]}" for md5 in md5s])
    except MissingSourceError as error:
        raise DataError(f"{remote.url}: lacks the data that dvc.lock pins. Run `dvc push`.") from error
    for md5, content in zip(md5s, contents, strict=True):
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5.removesuffix(".dir"):
            raise DataError(f"{remote.url}: the object {md5} is damaged. Delete it there, and run `dvc push`.")
    return contents


def listing(remote: Storage, pushed: Pushed) -> dict[str, str]:
    """Each file's object. DVC pushes the listing last, so the files are there too."""
    objects = {entry["relpath"]: entry["md5"] for entry in json.loads(_read(remote, [pushed.md5])[0])}
    if pushed.origin and json.loads(_read(remote, [objects[ORIGIN]])[0]) != pushed.origin:
        raise DataError(f"dvc.lock pins a data set from other `data` settings than those in params.yaml. Run {PUSH}.")
    return objects


def point_to(pushed: Pushed, out: Path) -> None:
    remote = Storage(pushed.remote)
    objects = listing(remote, pushed)
    with whole_folder(out) as folder:
        (folder / INDEX).write_bytes(_read(remote, [objects[INDEX]])[0])
        write_json(folder / OBJECTS, objects, indent=None)
        write_json(folder / POINTER, pushed)
    note(f"{len(objects) - 2} images in {remote.url}")


def fetch(folder: Path, samples: Sequence[Sample]) -> None:
    """Brings the files that are not here yet."""
    if not (folder / POINTER).exists():
        return
    # A Path for each of a million images would cost more than asking the disk.
    missing = list({sample.file for sample in samples if not os.path.exists(f"{folder}/{sample.file}")})  # noqa: PTH110
    if not missing:
        return
    pointer, objects = (folder / POINTER).read_text("utf-8"), _objects((folder / OBJECTS).resolve())
    batches = ({file: objects[file] for file in missing[at : at + BATCH]} for at in range(0, len(missing), BATCH))
    download, many = partial(_download, pointer, folder), len(missing) > MANY_JOBS
    with progress("fetching", len(missing)) as advance:
        # The store's client is bound by the interpreter, so only processes add speed.
        for count in (
            map_ahead(download, batches, executor=executor_for(len(missing))) if many else map(download, batches)
        ):
            advance(count)


@cache
def _objects(file: Path) -> dict[str, str]:
    return read_json(file)


@cache
def _remote(pointer: str) -> Storage:
    return Storage(Pushed.model_validate_json(pointer).remote)


def _download(pointer: str, folder: Path, objects: dict[str, str]) -> int:
    for file, content in zip(objects, _read(_remote(pointer), list(objects.values())), strict=True):
        with whole_file(folder / file) as scratch:
            scratch.write_bytes(content)
    return len(objects)
