"""Where images come from. A source's files are first brought within reach, and then read for their labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from edgekiln.data.index import ORIGIN
from edgekiln.data.marks import labelling_for
from edgekiln.data.sources.entries import Listing
from edgekiln.settings.schema import Data, Labelling
from edgekiln.tables import lookup

DIGITS, SHAPES = "sample:digits", "sample:shapes"
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")

SOURCES = {
    "digits": "edgekiln.data.sources.digits",
    "shapes": "edgekiln.data.sources.shapes",
    "url": "edgekiln.data.sources.url",
    "remote": "edgekiln.data.sources.remote",
    "archive": "edgekiln.data.sources.archive",
    "dataset": "edgekiln.data.sources.versioned",
    "folder": "edgekiln.data.sources.folder",
    "table": "edgekiln.data.sources.labels_file",
}

# The first that fits.
RECOGNISE: dict[str, Callable[[str], object]] = {
    "digits": lambda location: location == DIGITS,
    "shapes": lambda location: location == SHAPES,
    "url": lambda location: location.lower().startswith(("http://", "https://")),
    "remote": lambda location: re.match(r"\w\w+://", location),
    "dataset": lambda location: Path(location, ORIGIN).is_file(),
    "folder": lambda location: not Path(location).is_file(),
    "archive": lambda location: location.lower().endswith(ARCHIVE_SUFFIXES),
    "table": lambda location: True,
}


@dataclass(frozen=True)
class Request:
    location: str
    labelling: Labelling
    scratch: Path
    """For unpacked files. It lasts as long as the listing is in use."""
    cache: Path
    """For downloads that a later run can use again."""


class Source(Protocol):
    def fingerprint(self, location: str, labelling: Labelling) -> str:
        """Changes whenever the content does, and is quick. Raises MissingSourceError if there is no source."""

    def read(self, request: Request) -> Listing: ...


def kind_of(location: str) -> str:
    return next(kind for kind, fits in RECOGNISE.items() if fits(location))


def is_local(location: str) -> bool:
    return kind_of(location) not in ("digits", "shapes", "url", "remote")


def fingerprint_of(data: Data, task: str) -> str:
    from edgekiln.data.sources import unlabelled

    own = source_for(data.source).fingerprint(data.source, labelling_for(data, task))
    return own + unlabelled.fingerprint(data.unlabelled)


def source_for(location: str) -> Source:
    return lookup(SOURCES, "source", kind_of(location))
