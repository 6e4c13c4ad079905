"""Drawn pictures, one for each real one, as a separately trained classifier sees both."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from edgekiln.data.index import Sample
from edgekiln.runtime.generation import FEATURES, JUDGE, pictures_of
from edgekiln.runtime.manifest import Score
from edgekiln.runtime.noise import is_conditional
from edgekiln.tasks.classify import share_of
from edgekiln.tasks.judge import Judge, Outcome, bootstrapped, resampled

NEIGHBOURS = 5
MOST_COMPARED, MOST_PROBED = 2000, 5000


def _squared_distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.square(one).sum(1)[:, None] + np.square(other).sum(1) - 2 * one @ other.T


class Generate(Judge):
    def _through(self, part: str, pictures: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([self.parts[part](picture[None]) for picture in pictures])

    def _real(self, samples: Sequence[Sample]) -> Iterable[np.ndarray]:
        return self.data.decoded(samples, self.spec.model_copy(update={"noise": 0}))

    def _judged(self, pictures: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Features, and the label that each picture is taken for."""
        rows, labels = self._through(JUDGE, pictures).astype(np.float64), max(1, len(self.labels))
        return rows[:, :-labels], rows[:, -labels:].argmax(1)

    def _asked(self, samples: Sequence[Sample]) -> np.ndarray:
        return self.data.class_numbers(samples) * is_conditional(self.spec)

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome:
        """Coverage (Naeem et al., 2020): the share of real pictures that have a drawn one, asked for as their class,
        nearer than their fifth real neighbour. Poor pictures lower it, and so do pictures that are all alike."""
        samples, asked = samples[:MOST_COMPARED], self._asked(samples[:MOST_COMPARED])
        real, _ = self._judged(self._real(samples))
        drawn, taken_for = self._judged(pictures_of(scores[:MOST_COMPARED], self.spec))
        reach = np.sort(_squared_distances(real, real))[:, min(NEIGHBOURS, len(real) - 1), None]
        covered = ((_squared_distances(real, drawn) <= reach) & (asked[:, None] == asked)).any(1)
        by_label = {
            self.labels[number]: (float((taken_for[asked == number] == number).mean()), int((asked == number).sum()))
            for number in (np.unique(asked) if is_conditional(self.spec) else [])
        }
        return Outcome(share_of("coverage", float(covered.mean()), len(samples)), by_label, "recognition")

    def extras(self, scores: np.ndarray, samples: Sequence[Sample]) -> dict[str, Score]:
        samples, scores = samples[:MOST_COMPARED], scores[:MOST_COMPARED]
        real, real_taken_for = self._judged(self._real(samples))
        drawn, taken_for = self._judged(pictures_of(scores, self.spec))
        truth, count = self.data.class_numbers(samples), len(samples)
        found = {"variety": _variety(drawn, real, self._asked(samples))}
        if is_conditional(self.spec):
            found["recognised"] = share_of("recognised as the class asked for", (taken_for == truth).mean(), count)
        if len(self.labels) > 1:
            found["judge"] = share_of("the judge's accuracy on real pictures", (real_taken_for == truth).mean(), count)
            found |= self._probes(samples)
        return found

    def _probes(self, samples: Sequence[Sample]) -> dict[str, Score]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        train = self.data["train"][:MOST_PROBED]
        if len(set(self.data.class_numbers(train))) < 2:
            return {}
        pictures, found = np.stack([*self._real(train), *self._real(samples)]), {}
        views = {"pixels": pictures.reshape(len(pictures), -1) / np.float32(255)}
        for name, features in (views | {FEATURES: self._through(FEATURES, pictures)}).items():
            features = features - features.mean(0)
            features /= 4 * max(features.std(), 1e-12)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                probe = LogisticRegression(C=0.1, max_iter=200).fit(
                    features[: len(train)], self.data.class_numbers(train)
                )
            accuracy = probe.score(features[len(train) :], self.data.class_numbers(samples))
            found[f"probe_{name}"] = share_of(f"accuracy of a linear probe on the {name}", accuracy, len(samples))
        return found

    def predictions(
        self, scores: np.ndarray, samples: Sequence[Sample], thresholds: list[float] | None
    ) -> list[dict[str, Any]]:
        """What was asked for in each file's place, and what the judge took the picture for."""
        _, taken_for = self._judged(pictures_of(scores, self.spec))
        return [
            {
                "file": sample.name,
                "actual": sample.labels[0] if is_conditional(self.spec) else "",
                "predicted": self.labels[number] if self.labels else "",
            }
            for sample, number in zip(samples, taken_for, strict=True)
        ]


def _variety(drawn: np.ndarray, real: np.ndarray, asked: np.ndarray) -> Score:
    """How far pictures of one class lie from their mean in the judge's features, as a share of how far real ones do."""

    def distances(features: np.ndarray) -> np.ndarray:
        means = {number: features[asked == number].mean(0) for number in np.unique(asked)}
        return np.linalg.norm(features - np.array([means[number] for number in asked]), axis=1)

    ours, theirs, draws = distances(drawn), distances(real) + 1e-12, resampled(len(asked))
    metric = "spread within a class, against real pictures"
    return bootstrapped(metric, ours.sum() / theirs.sum(), (draws @ ours) / (draws @ theirs), len(asked))
