"""The versioned data set: the original files, named by their content, and an index of them."""

from dataclasses import dataclass
from pathlib import Path

from edgekiln.data.problems import Problem
from edgekiln.files import value_hash
from edgekiln.runtime.listing import has_image_suffix
from edgekiln.runtime.manifest import Record
from edgekiln.settings.schema import Labelling

INDEX = "index.json"
UNLABELLED = "unlabelled"
"""The split of images that only a teacher labels."""
IMAGES = "images"
ORIGIN = "dataset.edgekiln"
"""Marks the folder as a data set, and holds a hash of how it was asked for."""


@dataclass(frozen=True, slots=True)
class Sample:
    hash: str
    name: str
    """Its path inside the source."""
    labels: tuple[str, ...]
    split: str | None = None
    """The user's own choice."""
    group: str | None = None
    time: str | None = None

    @property
    def file(self) -> str:
        """Its path inside the data set."""
        suffix = self.name[self.name.rfind(".") :].lower() if has_image_suffix(self.name) else ""
        return f"{IMAGES}/{self.hash[:2]}/{self.hash}{suffix}"


class Index(Record):
    format: int = 1
    hash: str
    """Of every image's content, name and labels."""
    samples: list[Sample]
    problems: list[Problem]
    """What reading the source found."""


def origin_of(source: str, labelling: Labelling) -> str:
    return value_hash([source, labelling])


def read_index(dataset: Path) -> Index:
    return Index.model_validate_json((dataset / INDEX).read_bytes())
