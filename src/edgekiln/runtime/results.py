"""The device side of each task: from an engine's scores to an answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgekiln.runtime.manifest import Description, Manifest
from edgekiln.tables import lookup

RESULTS = {
    "classify": "edgekiln.runtime.results:Classification",
    "multilabel": "edgekiln.runtime.results:Tagging",
    "detect": "edgekiln.runtime.detection:Detections",
    "caption": "edgekiln.runtime.captions:Caption",
    "generate": "edgekiln.runtime.generation:Drawing",
}


def result_type(description: Description) -> Any:
    return lookup(RESULTS, "task", description.task)


def ranking(scores: np.ndarray, manifest: Manifest) -> np.ndarray:
    """The scores, with each label that reaches its alarm's threshold lifted above all that do not."""
    if not manifest.alarms:
        return scores
    ranked = scores.astype(np.float64)
    for label, alarm in manifest.alarms.items():
        column = manifest.labels.index(label)
        ranked[..., column] += 2 * (scores[..., column] >= alarm.threshold)
    return ranked


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    scores: np.ndarray
    """The engine's output."""
    manifest: Manifest
    size: tuple[int, int] = (1, 1)
    """The upright picture's width and height."""

    @staticmethod
    def fits(manifest: Manifest, width: int) -> bool:
        """Whether an engine with so many outputs can be the manifest's."""
        return width == len(manifest.labels)

    @staticmethod
    def witness(rows: np.ndarray) -> np.ndarray:
        """Positive numbers that rounding moves only a little, for the check on loading."""
        return rows

    def fields(self) -> dict[str, Any]:
        """What `edgekiln predict --json` prints."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.fields()})"


class Classification(Result):
    """`scores` has one per label, in the order of the engine's `labels`."""

    @property
    def label(self) -> str:
        return self.manifest.labels[ranking(self.scores, self.manifest).argmax()]

    @property
    def labels(self) -> list[str]:
        return [self.label]

    @property
    def score(self) -> float:
        return float(self.scores[ranking(self.scores, self.manifest).argmax()])

    @property
    def unknown(self) -> bool:
        """Whether the picture is unlike any class. `label` is then only the nearest."""
        return bool(self.scores.max() < self.manifest.unknown_below)

    def top(self, k: int = 5) -> list[tuple[str, float]]:
        """The `k` likeliest labels with their scores, best first."""
        best = np.argsort(-self.scores, kind="stable")[: max(k, 0)]
        return [(self.manifest.labels[index], float(self.scores[index])) for index in best]

    def fields(self) -> dict[str, Any]:
        return {"label": self.label, "score": self.score} | ({"unknown": True} if self.unknown else {})

    def __str__(self) -> str:
        return f"{self.label} {self.score:.3f}{' (unknown)' if self.unknown else ''}"


class Tagging(Classification):
    """Any number of labels. `label` is still the likeliest, whether or not it is present."""

    @property
    def labels(self) -> list[str]:
        """Those that reach their thresholds, best first."""
        present = np.flatnonzero(ranking(self.scores, self.manifest) >= np.array(self.manifest.thresholds))
        return [self.manifest.labels[index] for index in sorted(present, key=lambda index: -self.scores[index])]

    def fields(self) -> dict[str, Any]:
        return super().fields() | {"labels": self.labels}

    def __str__(self) -> str:
        return ", ".join(self.labels) or "-"
