"""One label per image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from edgekiln.data.index import Sample
from edgekiln.runtime.manifest import Score
from edgekiln.tasks.judge import ClassJudge, Outcome

if TYPE_CHECKING:
    from torch import Tensor

Z_95 = 1.959964


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the normal one, it holds near 100% and for few images."""
    spread = Z_95**2 / count
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return max(0.0, (share + spread / 2 - half) / (1 + spread)), min(1.0, (share + spread / 2 + half) / (1 + spread))


def share_of(metric: str, value: float, images: int) -> Score:
    low, high = wilson(value, images)
    return Score(metric=metric, value=value, low=low, high=high, images=images)


class Classify(ClassJudge):
    activation: Literal["softmax"] = "softmax"

    def truth(self, samples: Sequence[Sample]) -> np.ndarray:
        return np.array([self._output[sample.labels[0]] for sample in samples], np.int64)

    def weights(self, samples: Sequence[Sample]) -> np.ndarray:
        truth = self.truth(samples)
        weights = 1 / np.bincount(truth)[truth] if self._balanced else np.ones(len(truth))
        return weights / weights.mean()

    def expected(self, truth: Tensor) -> Tensor:
        from torch.nn.functional import one_hot

        return one_hot(truth, len(self.labels)).float()

    def loss(self, logits: Tensor, expected: Tensor, smoothing: float) -> Tensor:
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits, expected, label_smoothing=smoothing, reduction="none")

    def wrongness(self, logits: Tensor, expected: Tensor) -> Tensor:
        return logits.masked_fill(expected > 0, -np.inf).logsumexp(1) - (logits * expected).sum(1)

    def extras(self, scores: np.ndarray, samples: Sequence[Sample]) -> dict[str, Score]:
        if len(self.labels) <= 5:
            return {}
        own = np.take_along_axis(scores, self.truth(samples)[:, None], 1)
        return {"top5": self._score((~(scores < own)).sum(1) <= 5, samples, "top-5 ")}

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome:
        truth = self.truth(samples)
        right = (scores.argmax(1) == truth) & np.isfinite(scores).all(1)
        images, found = np.bincount(truth), np.bincount(truth, right)
        by_label = {self.labels[at]: (found[at] / images[at], int(images[at])) for at in np.flatnonzero(images)}
        return Outcome(self._score(right, samples), by_label)

    def _score(self, right: np.ndarray, samples: Sequence[Sample], kind: str = "") -> Score:
        weights = self.weights(samples)
        value = float(np.average(right, weights=weights))
        # Unequal weights count as fewer images (Kish's effective sample size).
        low, high = wilson(value, weights.sum() ** 2 / np.square(weights).sum())
        metric = kind + ("balanced accuracy" if self._balanced else "accuracy")
        return Score(metric=metric, value=value, low=low, high=high, images=len(right))

    def doubts(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[tuple[float, str]]:
        others = scores.copy()
        others[np.arange(len(samples)), self.truth(samples)] = 0
        return [(float(row.max()), self.labels[row.argmax()]) for row in others]

    def predictions(
        self, scores: np.ndarray, samples: Sequence[Sample], thresholds: list[float] | None
    ) -> list[dict[str, Any]]:
        return [
            {
                "file": sample.name,
                "actual": sample.labels[0],
                "predicted": self.labels[row.argmax()],
                "score": round(float(row.max()), 4),
            }
            for sample, row in zip(samples, scores, strict=True)
        ]
