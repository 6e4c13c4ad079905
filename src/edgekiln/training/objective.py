"""What the network is asked to learn: the labels, and what a teacher makes of the same images."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgekiln.data.index import Sample
from edgekiln.settings.schema import Recipe
from edgekiln.tasks import Task

IMITATION = 6.0
"""The weight of matching the teacher's embedding, beside the labels' loss."""
EMBEDDINGS, GUESSES = "embeddings.npy", "guesses.npy"


@dataclass(frozen=True)
class Lessons:
    """A teacher's view of the training images, and then of the unlabelled ones."""

    embeddings: np.ndarray
    """Centred, and of unit length."""
    guesses: np.ndarray
    """Scores for the unlabelled images."""

    @classmethod
    def open(cls, folder: Path) -> "Lessons | None":
        if not (folder / EMBEDDINGS).exists():
            return None
        return cls(np.load(folder / EMBEDDINGS, "r"), np.load(folder / GUESSES, "r"))

    def hash(self) -> str:
        return hashlib.sha256(self.embeddings.data).hexdigest() + hashlib.sha256(self.guesses.tobytes()).hexdigest()

    def save(self, folder: Path) -> None:
        np.save(folder / EMBEDDINGS, self.embeddings)
        np.save(folder / GUESSES, self.guesses)


class Goal(NamedTuple):
    """A row per image of a batch."""

    expected: Tensor
    weights: Tensor
    embeddings: Tensor | None

    def blended(self, share: float) -> "Goal":
        """With `share` of each image's neighbour in the batch."""
        return Goal(*(None if rows is None else rows.lerp(rows.roll(1, 0), share) for rows in self))  # type: ignore[arg-type]


class Objective:
    """Images are numbered as `Lessons` has them."""

    def __init__(
        self, task: Task, train: Sequence[Sample], lessons: Lessons | None, recipe: Recipe, device: torch.device
    ) -> None:
        self.task, self.lessons, self.labelled = task, lessons, len(train)
        self.images = len(lessons.embeddings) if lessons else len(train)
        self._smoothing, self._device = recipe.label_smoothing, device
        self._truth = torch.from_numpy(task.truth(train))
        self._weights = np.ones(self.images)
        if recipe.balance:
            self._weights[: len(train)] = task.weights(train)
        # A rare class is partly drawn more often, and partly weighted.
        self._visits = np.sqrt(self._weights) / np.sqrt(self._weights).mean()

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        """The images of one epoch, in order. With equal weights, each comes once."""
        drawn = np.searchsorted(self._visits.cumsum(), np.arange(self.images) + random.uniform(0.01, 0.99))
        return random.permutation(drawn.clip(max=self.images - 1))

    def goal(self, indices: np.ndarray, drawn: bool = True) -> Goal:
        """`drawn` says that the indices come from `epoch`."""
        expected = self.task.expected(self._truth[indices.clip(max=self.labelled - 1)])
        weights = torch.from_numpy(self._weights[indices] / (self._visits[indices] if drawn else 1)).float()
        embeddings = None
        if self.lessons:
            guessed = indices >= self.labelled
            guesses = self.lessons.guesses[indices[guessed] - self.labelled]
            expected[torch.from_numpy(guessed)] = torch.from_numpy(guesses).float()
            embeddings = self._moved(torch.from_numpy(self.lessons.embeddings[indices]).float())
        return Goal(self._moved(expected), self._moved(weights), embeddings)

    def _moved(self, tensor: Tensor) -> Tensor:
        return tensor.to(self._device, non_blocking=self._device.type == "cuda")

    def losses(self, logits: Tensor, goal: Goal, imitation: Tensor | None = None) -> Tensor:
        """One per image. `imitation` is the student's try at the teacher's embedding."""
        losses = self.task.loss(logits.float(), goal.expected, self._smoothing)
        if imitation is not None and goal.embeddings is not None:
            losses = losses + IMITATION * (1 - functional.cosine_similarity(imitation.float(), goal.embeddings))
        return losses * goal.weights
