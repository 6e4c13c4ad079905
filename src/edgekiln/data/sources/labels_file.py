"""A file of labels on this machine, with its pictures around it."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from edgekiln.data.sources import Request
from edgekiln.data.sources.entries import Listing, listing_fingerprint
from edgekiln.data.sources.tree import read_tree
from edgekiln.runtime.listing import walk
from edgekiln.settings.schema import CLASSES, Labelling


class _Around(Mapping[str, str]):
    """The folder is walked only if a path is not exact: it may be a whole home folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getitem__(self, name: str) -> str:
        if not os.path.isfile(path := os.path.join(self._folder, name)):  # noqa: PTH113, PTH118
            raise KeyError(name)
        return path

    @cached_property
    def _names(self) -> list[str]:
        return [name for name, path in walk(self._folder) if os.path.isfile(path)]  # noqa: PTH113

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _listing(location: str, labelling: Labelling) -> Listing:
    path = Path(location)
    # COCO keeps its pictures beside this folder.
    root = path.parent.parent if labelling.marks != CLASSES and path.parent.name == "annotations" else path.parent
    return read_tree(_Around(root), labelling, location, path.relative_to(root).as_posix())


def fingerprint(location: str, labelling: Labelling) -> str:
    return listing_fingerprint(_listing(location, labelling))


def read(request: Request) -> Listing:
    return _listing(request.location, request.labelling)
