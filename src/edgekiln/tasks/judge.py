"""How a task's engines are scored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from edgekiln.runtime.manifest import Score

if TYPE_CHECKING:
    from edgekiln.data.dataset import Dataset, Prepared
    from edgekiln.data.index import Sample
    from edgekiln.runtime.manifest import Description
    from edgekiln.runtime.parts import Parts

RESAMPLES = 200


@dataclass(frozen=True)
class Outcome:
    """How one engine did on one split."""

    score: Score
    by_label: dict[str, tuple[float, int]]
    """Each label's figure, and how many images or boxes it rests on."""
    label_metric: str = "recall"
    marks: int | None = None
    """How many labels the score rests on, where that is not one for each image."""
    answers: list[str] | None = None
    """What every engine must say as its FP32 graph does."""

    @property
    def evidence(self) -> int:
        return self.marks or self.score.images


class Judge:
    classifies = False
    """Whether a row is one score per label."""
    doubts_labels = False
    open_vocabulary = False
    """Whether a model with other labels can be scored on the same data."""

    def __init__(self, data: Dataset, description: Description, parts: Parts) -> None:
        self.data, self.labels, self.spec, self.parts = data, description.labels, description.input, parts

    @classmethod
    def of(cls, data: Dataset, description: Description, parts: Parts) -> Judge:
        return cls(data, description, parts)

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome:
        raise NotImplementedError

    def predictions(
        self, scores: np.ndarray, samples: Sequence[Sample], thresholds: list[float] | None
    ) -> list[dict[str, Any]]:
        """A table row per image."""
        raise NotImplementedError

    def extras(self, scores: np.ndarray, samples: Sequence[Sample]) -> dict[str, Score]:
        """Figures that are reported beside the metric."""
        return {}

    def thresholds(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[float] | None:
        """What the bundle ships, fitted on validation."""
        return None

    def doubts(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[tuple[float, str]]:
        """For each image, how sure the engine is of another label, and which."""
        raise NotImplementedError


class ClassJudge(Judge):
    """Needs nothing of the model, so training uses it too."""

    classifies = doubts_labels = True

    def __init__(self, prepared: Prepared) -> None:
        self.labels, self._balanced = prepared.labels, prepared.balanced
        self._output = {label: index for index, label in enumerate(self.labels)}

    @classmethod
    def of(cls, data: Dataset, description: Description, parts: Parts) -> Judge:
        return cls(data.prepared)


def resampled(count: int) -> np.ndarray:
    """(RESAMPLES, count): how often each image comes in each draw of a bootstrap."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)


def bootstrapped(metric: str, value: float, draws: Sequence[float] | np.ndarray, images: int) -> Score:
    low, high = np.percentile(draws, [2.5, 97.5])
    return Score(metric=metric, value=value, low=low, high=high, images=images)
