"""What a task's images are marked with: classes, boxes, captions, or perhaps nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from edgekiln.settings.schema import CLASSES, Data, Labelling
from edgekiln.tables import lookup

if TYPE_CHECKING:
    from edgekiln.data.index import Sample
    from edgekiln.data.problems import Problem
    from edgekiln.data.sources.entries import Listing, Tree

MARKS = {
    CLASSES: "edgekiln.data.marks.classes",
    "boxes": "edgekiln.data.marks.boxes",
    "captions": "edgekiln.data.marks.captions",
    "optional": "edgekiln.data.marks.optional",
}
BY_TASK = {"detect": "boxes", "caption": "captions", "generate": "optional"}


class Marks(Protocol):
    def read(self, tree: Tree, labelling: Labelling, where: str, named: str | None) -> Listing:
        """`named` is the file of labels, if the source is one. No picture is opened."""

    def check(self, samples: Sequence[Sample], paths: Mapping[str, str]) -> tuple[list[Sample], list[Problem]]:
        """The samples that are usable, held against their pictures. `paths` is by hash."""

    def outputs(self, splits: Mapping[str, Sequence[Sample]]) -> list[str]:
        """The model's labels. Raises DataError if there is nothing to learn."""


def marks_of(task: str) -> str:
    return BY_TASK.get(task, CLASSES)


def marks(name: str) -> Marks:
    return lookup(MARKS, "kind of label", name)


def labelling_for(data: Data, task: str) -> Labelling:
    return data.part(Labelling).model_copy(update={"marks": marks_of(task)})


def labels_in(splits: Mapping[str, Sequence[Sample]]) -> list[str]:
    return sorted({label for members in splits.values() for sample in members for label in sample.labels})
