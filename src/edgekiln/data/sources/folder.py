"""A folder on this machine."""

from pathlib import Path

from edgekiln.data.sources import Request
from edgekiln.data.sources.entries import Listing, Tree, as_text, listing_fingerprint, stamp
from edgekiln.data.sources.tree import read_tree
from edgekiln.errors import MissingSourceError
from edgekiln.files import value_hash
from edgekiln.runtime.listing import has_image_suffix, walk
from edgekiln.settings.schema import CLASSES, Labelling


def _tree(location: str) -> Tree:
    if not Path(location).is_dir():
        raise MissingSourceError(f"{location}: no such folder or file. Give the path of your labelled images.")
    return dict(walk(Path(location)))


def fingerprint(location: str, labelling: Labelling) -> str:
    tree = _tree(location)
    if labelling.marks == CLASSES or not any(map(has_image_suffix, tree)):
        return listing_fingerprint(read_tree(tree, labelling, location))
    # Reading every file of boxes would make each run wait.
    return value_hash([(as_text(name), stamp(path)) for name, path in tree.items()])


def read(request: Request) -> Listing:
    return read_tree(_tree(request.location), request.labelling, request.location)
