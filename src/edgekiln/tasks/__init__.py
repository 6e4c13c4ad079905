"""What differs between tasks: labels, loss and metrics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from edgekiln.tables import lookup

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from edgekiln.data.dataset import Prepared
    from edgekiln.data.index import Sample
    from edgekiln.runtime.manifest import Score

TASKS = {"classify": "edgekiln.tasks.classify:Classify", "multilabel": "edgekiln.tasks.multilabel:Multilabel"}
MIRROR_DROP = 0.03
"""If mirrored validation images score this much less, a mirror changes the label."""


@dataclass(frozen=True)
class Outcome:
    """How one engine did on one split."""

    score: Score
    by_label: dict[str, tuple[float, int]]
    """Each label's figure and its number of images."""
    label_metric: str = "recall"


class Task(Protocol):
    @property
    def activation(self) -> Literal["softmax", "sigmoid"]: ...

    def truth(self, samples: Sequence[Sample]) -> np.ndarray:
        """One row per sample."""

    def weights(self, samples: Sequence[Sample]) -> np.ndarray:
        """How much each sample counts, 1 on average."""

    def expected(self, truth: Tensor) -> Tensor:
        """The scores of a perfect network, (batch, labels)."""

    def loss(self, logits: Tensor, expected: Tensor, smoothing: float) -> Tensor:
        """One value per image."""

    def wrongness(self, logits: Tensor, expected: Tensor) -> Tensor:
        """What an attack raises. Unlike the loss, it keeps its slope where the network is sure."""

    def extras(self, scores: np.ndarray, samples: Sequence[Sample]) -> dict[str, Score]:
        """Figures that are reported beside the metric."""

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome: ...

    def thresholds(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[float] | None:
        """What the bundle ships, fitted on validation."""

    def doubts(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[tuple[float, str]]:
        """For each image, how sure the engine is of another label, and which."""

    def predictions(
        self, scores: np.ndarray, samples: Sequence[Sample], thresholds: list[float] | None
    ) -> list[dict[str, Any]]:
        """A table row per image."""


def task_for(prepared: Prepared) -> Task:
    return lookup(TASKS, "task", prepared.task)(prepared)
