"""What differs between tasks: labels, loss and metrics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from edgekiln.tables import lookup

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from edgekiln.data.dataset import Dataset, Prepared
    from edgekiln.data.index import Sample
    from edgekiln.runtime.manifest import Description
    from edgekiln.runtime.parts import Parts
    from edgekiln.tasks.judge import Judge, Outcome

TASKS = {
    "classify": "edgekiln.tasks.classify:Classify",
    "multilabel": "edgekiln.tasks.multilabel:Multilabel",
    "detect": "edgekiln.tasks.detect:Detect",
    "caption": "edgekiln.tasks.caption:Caption",
    "generate": "edgekiln.tasks.generate:Generate",
}
MIRROR_DROP = 0.03
"""If mirrored validation images score this much less, a mirror changes the label."""


class Task(Protocol):
    """What training a classifier needs."""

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

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome: ...


def task_for(prepared: Prepared) -> Task:
    return lookup(TASKS, "task", prepared.task)(prepared)


def judge_for(data: Dataset, description: Description, parts: Parts) -> Judge:
    return lookup(TASKS, "task", description.task).of(data, description, parts)
