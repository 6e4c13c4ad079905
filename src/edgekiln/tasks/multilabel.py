"""Any number of labels per image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from edgekiln.data.index import Sample
from edgekiln.tasks.judge import ClassJudge, Outcome, bootstrapped, resampled

if TYPE_CHECKING:
    from torch import Tensor


class Multilabel(ClassJudge):
    activation: Literal["sigmoid"] = "sigmoid"

    def truth(self, samples: Sequence[Sample]) -> np.ndarray:
        present = np.zeros((len(samples), len(self.labels)), bool)
        for row, sample in zip(present, samples, strict=True):
            row[[self._output[label] for label in sample.labels]] = True
        return present

    def weights(self, samples: Sequence[Sample]) -> np.ndarray:
        return np.ones(len(samples))

    def expected(self, truth: Tensor) -> Tensor:
        return truth.float()

    def loss(self, logits: Tensor, expected: Tensor, smoothing: float) -> Tensor:
        from torch.nn.functional import binary_cross_entropy_with_logits

        smoothed = expected * (1 - smoothing) + smoothing / len(self.labels)
        return binary_cross_entropy_with_logits(logits, smoothed, reduction="none").sum(1)

    def wrongness(self, logits: Tensor, expected: Tensor) -> Tensor:
        return (logits * (1 - 2 * expected)).logsumexp(1)

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome:
        """Mean average precision, with a bootstrap interval."""
        truth, count = self.truth(samples), len(samples)
        precisions = _precisions(scores, truth)
        return Outcome(
            bootstrapped("mAP", _mean(precisions), _resampled(scores, truth, resampled(count)), count),
            {self.labels[index]: (value, int(truth[:, index].sum())) for index, value in precisions.items()},
            "average precision",
        )

    def thresholds(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[float]:
        """For each label, the middle of the gap between scores that gives the best F1."""
        from sklearn.metrics import precision_recall_curve

        chosen = [0.5] * len(self.labels)
        for index, present in enumerate(self.truth(samples).T):
            if present.any():
                precision, recall, levels = precision_recall_curve(present, scores[:, index])
                best = np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])
                chosen[index] = float(levels[best] + (levels[best - 1] if best else 0)) / 2
        return chosen

    def doubts(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[tuple[float, str]]:
        truth = self.truth(samples)
        errors = np.abs(scores - truth)
        return [
            (float(row.max()), f"{'not ' * int(present[row.argmax()])}{self.labels[row.argmax()]}")
            for row, present in zip(errors, truth, strict=True)
        ]

    def predictions(
        self, scores: np.ndarray, samples: Sequence[Sample], thresholds: list[float] | None
    ) -> list[dict[str, Any]]:
        return [
            {
                "file": sample.name,
                "actual": "; ".join(sample.labels),
                "predicted": "; ".join(self.labels[index] for index in np.flatnonzero(row >= np.array(thresholds))),
                "score": round(float(row.max()), 4),
            }
            for sample, row in zip(samples, scores, strict=True)
        ]


def _mean(precisions: dict[int, float]) -> float:
    return float(np.mean(list(precisions.values()) or 0))


def _precisions(scores: np.ndarray, truth: np.ndarray) -> dict[int, float]:
    """Of the labels that occur."""
    from sklearn.metrics import average_precision_score

    finite = np.nan_to_num(scores)
    return {int(i): float(average_precision_score(truth[:, i], finite[:, i])) for i in np.flatnonzero(truth.any(0))}


def _resampled(scores: np.ndarray, truth: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The mAP of each row of `draws`, which counts each image. One sort per label serves every draw."""
    totals, labels = np.zeros(len(draws)), np.zeros(len(draws))
    for index in np.flatnonzero(truth.any(0)):
        order = np.argsort(-scores[:, index])
        ranked, present = -scores[order, index], np.flatnonzero(truth[order, index])
        # Equal scores share the precision at the last of them.
        last = np.searchsorted(ranked, ranked[present], "right") - 1
        counts = draws[:, order]
        hits = (counts * truth[order, index]).cumsum(1)
        precision = hits[:, last] / counts.cumsum(1)[:, last].clip(min=1)
        totals += (precision * counts[:, present]).sum(1) / hits[:, -1].clip(min=1)
        labels += hits[:, -1] > 0
    return totals / labels.clip(min=1)
