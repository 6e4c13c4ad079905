"""The kinds of source. Each is a module that lists its labelled images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from edgekiln.tables import lookup

DIGITS = "sample:digits"

SOURCES = {
    "digits": "edgekiln.data.sources.digits",
    "folder": "edgekiln.data.sources.folder",
}


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    """The image's path inside the source."""
    labels: tuple[str, ...]
    read: Callable[[], bytes]


class Source(Protocol):
    def fingerprint(self, location: str) -> str:
        """Changes whenever the content does, and is quick. Raises MissingSourceError if there is no source."""

    def entries(self, location: str) -> Iterator[Entry]: ...


def source_for(location: str) -> Source:
    return lookup(SOURCES, "source", "digits" if location == DIGITS else "folder")
