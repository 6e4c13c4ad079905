"""What the network is asked to learn: the labels, and what a teacher makes of the same images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgekiln.data.index import Sample
from edgekiln.settings.schema import Recipe
from edgekiln.tasks import Task
from edgekiln.training.augment import Blend, framed
from edgekiln.training.lessons import Lessons
from edgekiln.training.student import Imitation
from edgekiln.zoo.network import Margin

EMBEDDING_WEIGHT, MAP_WEIGHTS = 6.0, (6.0, 3.0)
"""Of matching the teacher, beside the labels' loss."""


class Goal(NamedTuple):
    """A row per image of a batch."""

    expected: Tensor
    weights: Tensor
    embeddings: Tensor | None = None
    maps: Tensor | None = None

    def blended(self, blend: Blend) -> "Goal":
        labels = blend.rows(self.expected), blend.rows(self.weights)
        if self.embeddings is None or self.maps is None:
            return Goal(*labels)
        return Goal(*labels, blend.rows(self.embeddings), blend.maps(self.maps))


class Objective:
    """Images are numbered as `Lessons` has them."""

    def __init__(
        self,
        task: Task,
        train: Sequence[Sample],
        lessons: Lessons | None,
        recipe: Recipe,
        device: torch.device,
        margin: Margin | None = None,
    ) -> None:
        self.task, self.lessons, self.labelled = task, lessons, len(train)
        self.images = len(lessons.embeddings) if lessons else len(train)
        self.heeds_teacher = lessons is not None
        self._smoothing, self._device, self._margin = recipe.label_smoothing, device, margin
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

    def goal(self, indices: np.ndarray, frames: Tensor | None = None, drawn: bool = True) -> Goal:
        """With `frames`, also the teacher's features as seen through them. `drawn`: the indices come from `epoch`."""
        expected = self.task.expected(self._truth[indices.clip(max=self.labelled - 1)])
        weights = torch.from_numpy(self._weights[indices] / (self._visits[indices] if drawn else 1)).float()
        if self.lessons:
            guessed = torch.from_numpy(indices >= self.labelled)
            expected[guessed] = torch.from_numpy(self.lessons.guesses[indices[guessed.numpy()] - self.labelled]).float()
            weights[guessed] *= self.heeds_teacher
        if self.lessons is None or frames is None:
            return Goal(self._moved(expected), self._moved(weights))
        embeddings, maps = (
            self._moved(torch.from_numpy(rows[indices])).float()
            for rows in (self.lessons.embeddings, self.lessons.maps)
        )
        maps = framed(maps.movedim(-1, 1), frames, (maps.shape[1], maps.shape[2]))
        return Goal(self._moved(expected), self._moved(weights), embeddings, maps)

    def _moved(self, tensor: Tensor) -> Tensor:
        return tensor.to(self._device, non_blocking=self._device.type == "cuda")

    def losses(self, logits: Tensor, goal: Goal, imitation: Imitation | None = None) -> Tensor:
        """One per image."""
        if self._margin:
            losses = self._margin.loss(logits.float(), goal.expected)
        else:
            losses = self.task.loss(logits.float(), goal.expected, self._smoothing)
        if imitation is not None and goal.embeddings is not None and goal.maps is not None:
            unlike = EMBEDDING_WEIGHT * (1 - functional.cosine_similarity(imitation.embedding.float(), goal.embeddings))
            for weight, tried in zip(MAP_WEIGHTS, imitation.maps, strict=False):
                wanted = functional.interpolate(goal.maps, tried.shape[2:], mode="bilinear", antialias=True)
                unlike = unlike + weight * (1 - functional.cosine_similarity(tried.float(), wanted)).mean((1, 2))
            # Times zero, not left out: DDP expects the same gradients at every step.
            losses = losses + unlike * self.heeds_teacher
        return losses * goal.weights
