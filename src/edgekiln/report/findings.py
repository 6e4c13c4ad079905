"""What an engine gets right and wrong, label by label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from edgekiln.data.index import Sample
from edgekiln.tasks.classify import wilson

BINS = 10


class LabelFigures(NamedTuple):
    label: str
    images: int
    recall: float
    interval: tuple[float, float]
    precision: float | None
    taken_for: str
    """The label that it is most often mistaken for."""


class Bin(NamedTuple):
    score: float
    right: float
    answers: int


class Mistake(NamedTuple):
    sample: Sample
    answer: str
    score: float


@dataclass
class Findings:
    labels: list[str]
    samples: Sequence[Sample]
    scores: np.ndarray
    answered: np.ndarray
    """(images, labels): what `predict` says is there."""
    exclusive: bool

    @cached_property
    def _truth(self) -> np.ndarray:
        truth, output = np.zeros_like(self.answered), {label: place for place, label in enumerate(self.labels)}
        for row, sample in zip(truth, self.samples, strict=True):
            row[[output[label] for label in sample.labels]] = True
        return truth

    @cached_property
    def _found(self) -> np.ndarray:
        return (self._truth & self.answered).sum(0)

    @cached_property
    def _mixups(self) -> sparse.csr_array:
        """How often the row's label is missed while the column's is wrongly given."""
        missed, added = (sparse.csr_array(a & ~b, dtype=int) for a, b in self._both_ways)
        return sparse.csr_array(missed.T @ added)

    @property
    def _both_ways(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(self._truth, self.answered), (self.answered, self._truth)]

    def confusion(self, most: int) -> tuple[list[str], np.ndarray]:
        """Of the `most` labels that are mixed up most."""
        involved = self._mixups.sum(0) + self._mixups.sum(1)
        shown = np.sort(np.argsort(-involved, kind="stable")[:most])
        return [self.labels[at] for at in shown], self._mixups[shown][:, shown].toarray() + np.diag(self._found[shown])

    def by_label(self) -> list[LabelFigures]:
        """The worst first."""
        images, answers, rivals = self._truth.sum(0), self.answered.sum(0), self._mixups.argmax(1)
        rows = [
            LabelFigures(
                label=self.labels[at],
                images=int(images[at]),
                recall=self._found[at] / images[at],
                interval=wilson(self._found[at] / images[at], images[at]),
                precision=self._found[at] / answers[at] if answers[at] else None,
                taken_for=f"{self.labels[rivals[at]]} ({count})" if (count := self._mixups[at, rivals[at]]) else "",
            )
            for at in np.flatnonzero(images)
        ]
        return sorted(rows, key=lambda row: (row.recall, -row.images))

    @cached_property
    def bins(self) -> list[Bin]:
        """Each picture's answer, or with several labels each of its scores, by how sure it is."""
        judged = self.answered if self.exclusive else np.ones_like(self.answered)
        scores, right = np.nan_to_num(self.scores[judged]), self._truth[judged]
        places = (scores * BINS).astype(int).clip(0, BINS - 1)
        counts, sums, hits = (np.bincount(places, weights) for weights in (None, scores, right))
        return [Bin(sums[at] / counts[at], hits[at] / counts[at], int(counts[at])) for at in np.flatnonzero(counts)]

    @property
    def calibration_error(self) -> float:
        gaps, answers = zip(*((abs(one.score - one.right), one.answers) for one in self.bins), strict=True)
        return float(np.average(gaps, weights=answers))

    def mistakes(self, most: int) -> list[Mistake]:
        """The surest first."""
        missed, added = (a & ~b for a, b in self._both_ways)
        sureness = np.where(added, self.scores, 0 if self.exclusive else missed * (1 - self.scores))
        wrong = np.flatnonzero((missed | added).any(1))
        return [
            Mistake(self.samples[row], f"{'not ' * int(missed[row, at])}{self.labels[at]}", float(sureness[row, at]))
            for row in wrong[np.argsort(-sureness[wrong].max(1), kind="stable")[:most]]
            for at in [sureness[row].argmax()]
        ]
