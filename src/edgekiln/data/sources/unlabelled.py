"""A folder of images without labels, for a teacher to label."""

from pathlib import Path

from edgekiln.data.index import UNLABELLED
from edgekiln.data.sources.entries import Entry, Listing, as_text, listing_fingerprint
from edgekiln.errors import DataError, MissingSourceError
from edgekiln.runtime.listing import is_picture, walk


def entries(folder: str | None) -> list[Entry]:
    if folder is None:
        return []
    if not Path(folder).is_dir():
        raise MissingSourceError(f"{folder}: no such folder. Mend data.unlabelled, or leave it empty.")
    pictures = [(name, path) for name, path in walk(Path(folder)) if is_picture(name, path)]
    if not pictures:
        raise DataError(f"{folder}: no images. Mend data.unlabelled, or leave it empty.")
    return [Entry(f"({UNLABELLED})/{as_text(name)}", path, (), UNLABELLED) for name, path in pictures]


def fingerprint(folder: str | None) -> str:
    return listing_fingerprint(Listing(entries(folder))) if folder else ""
