"""A folder on this machine."""

from pathlib import Path

from edgekiln.data.sources import Request
from edgekiln.data.sources.entries import Listing, listing_fingerprint
from edgekiln.data.sources.layout import read_tree
from edgekiln.errors import MissingSourceError
from edgekiln.runtime.listing import walk
from edgekiln.settings.schema import Labelling


def _listing(location: str, labelling: Labelling) -> Listing:
    if not Path(location).is_dir():
        raise MissingSourceError(f"{location}: no such folder or file. Give the path of your labelled images.")
    return read_tree(dict(walk(Path(location))), labelling, location)


def fingerprint(location: str, labelling: Labelling) -> str:
    return listing_fingerprint(_listing(location, labelling))


def read(request: Request) -> Listing:
    return _listing(request.location, request.labelling)
