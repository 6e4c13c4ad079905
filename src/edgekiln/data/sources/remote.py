"""A folder, archive or table in any storage that DVC reads: `s3://`, `gs://`, `ssh://`, `remote://NAME/PATH`."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgekiln.data.sources import ARCHIVE_SUFFIXES, Request
from edgekiln.data.sources.archive import read_archive
from edgekiln.data.sources.entries import Listing
from edgekiln.data.sources.tree import read_tree
from edgekiln.data.storage import CONNECTIONS, named_errors
from edgekiln.files import value_hash, whole_file
from edgekiln.progress import track
from edgekiln.runtime.listing import is_clutter
from edgekiln.runtime.parallel import map_ahead
from edgekiln.settings.schema import CLASSES, Labelling

VERSION_FIELDS = ("ETag", "etag", "md5Hash", "size", "mtime", "LastModified", "modified")


@dataclass(frozen=True)
class _Objects:
    storage: Any
    folder: str
    versions: dict[str, str]
    """For each name below `folder`, a hash that changes when the object does."""
    named: str | None
    """The file that the location names, if it is not a folder."""


def _list(location: str) -> _Objects:
    import fsspec
    from dvc.config import Config
    from dvc.fs import parse_external_url

    with named_errors(location):
        storage, path = parse_external_url(location.rstrip("/"), config=Config.from_cwd())
        info = storage.info(path)
        # For a remote on a local disk, DVC's own file system lists names without their details.
        files = fsspec.filesystem("file") if storage.protocol == "local" else storage.fs
        folder, named = (path, None) if info["type"] == "directory" else posixpath.split(path)
        # A table's images lie around it.
        alone = named and named.lower().endswith(ARCHIVE_SUFFIXES)
        infos = {path: info} if alone else files.find(folder, detail=True)
    versions = {
        name: value_hash([key, [str(info.get(field)) for field in VERSION_FIELDS]])[:32]
        for key, info in sorted(infos.items())
        for name in [key.removeprefix(folder).lstrip("/")]
        if name and not name.endswith("/") and not any(map(is_clutter, name.split("/")))
    }
    return _Objects(files, folder, versions, named)


def fingerprint(location: str, labelling: Labelling) -> str:
    return value_hash(_list(location).versions)


def read(request: Request) -> Listing:
    location, objects, mirror = request.location, _list(request.location), request.cache / "mirror"
    tree = {name: str(mirror / version) for name, version in objects.versions.items()}

    def download(name: str) -> None:
        with named_errors(location), whole_file(Path(tree[name])) as scratch:
            objects.storage.get_file(posixpath.join(objects.folder, name), str(scratch))

    def fetch(paths: set[str]) -> None:
        new = [name for name, path in tree.items() if path in paths and not Path(path).exists()]
        for _ in track(map_ahead(download, new, CONNECTIONS), "downloading", len(new)):
            pass

    for stale in set(mirror.glob("*")) - set(map(Path, tree.values())):
        stale.unlink()
    # A table of classes is whole in itself. Boxes and captions may need the files around theirs.
    alone = objects.named if request.labelling.marks == CLASSES else None
    fetch({tree[alone]} if alone else set(tree.values()))
    if objects.named is None:
        return read_tree(tree, request.labelling, location)
    if objects.named.lower().endswith(ARCHIVE_SUFFIXES):
        return read_archive(Path(tree[objects.named]), request, location)
    listing = read_tree(tree, request.labelling, location, objects.named)
    fetch({entry.path for entry in listing.entries})
    return listing
