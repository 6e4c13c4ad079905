"""The versioned data set: the original files, named by their content, and an index of them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from edgekiln.runtime.listing import has_image_suffix
from edgekiln.runtime.manifest import Record

INDEX = "index.json"
IMAGES = "images"


@dataclass(frozen=True, slots=True)
class Sample:
    hash: str
    name: str
    """Its path inside the source."""
    labels: tuple[str, ...]

    @property
    def file(self) -> str:
        """Its path inside the data set."""
        suffix = PurePosixPath(self.name).suffix.lower() if has_image_suffix(self.name) else ""
        return f"{IMAGES}/{self.hash[:2]}/{self.hash}{suffix}"


class Index(Record):
    format: int = 1
    hash: str
    """Of every image's content, name and labels."""
    samples: list[Sample]


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def read_index(dataset: Path) -> Index:
    return Index.model_validate_json((dataset / INDEX).read_bytes())
