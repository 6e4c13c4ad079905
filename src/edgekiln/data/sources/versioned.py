"""A data set that `ingest` wrote, as `edgekiln restore` brings it back."""

from pathlib import Path

from edgekiln.data.index import INDEX, UNLABELLED, read_index
from edgekiln.data.sources import Request
from edgekiln.data.sources.entries import Entry, Listing, finish
from edgekiln.files import file_hash
from edgekiln.settings.schema import Labelling


def fingerprint(location: str, labelling: Labelling) -> str:
    return file_hash(Path(location, INDEX))


def read(request: Request) -> Listing:
    folder = Path(request.location)
    index = read_index(folder)
    entries = [
        Entry(s.name, str(folder / s.file), s.labels, s.split, s.group, s.time, s.boxes, s.frame, s.captions)
        for s in index.samples
    ]
    labelled = [entry for entry in entries if entry.split != UNLABELLED]
    listing = finish(Listing(labelled, index.problems), request.labelling, request.location)
    listing.entries += [entry for entry in entries if entry.split == UNLABELLED]
    return listing
