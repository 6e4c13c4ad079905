"""The versioned data set: the original files, named by their content, and an index of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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


class Box(NamedTuple):
    label: str
    left: float
    top: float
    right: float
    bottom: float
    ignored: bool = False
    """COCO's crowd, or VOC's difficult: finding it is neither right nor wrong."""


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
    boxes: tuple[Box, ...] = ()
    frame: tuple[float, float] | None = None
    """The width and height that the boxes are measured in. After `prepare`, the upright picture's."""
    captions: tuple[str, ...] = ()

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


def data_hash(samples: list[Sample]) -> str:
    """Fields that a task does not use stay out, so that its data keeps its hash."""
    always, others = Sample.__slots__[:6], Sample.__slots__[6:]
    return value_hash(
        [{key: getattr(s, key) for key in (*always, *(key for key in others if getattr(s, key)))} for s in samples]
    )


def origin_of(source: str, labelling: Labelling) -> str:
    return value_hash([source, labelling])


def read_index(dataset: Path) -> Index:
    return Index.model_validate_json((dataset / INDEX).read_bytes())
