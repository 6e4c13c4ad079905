"""One update of the weights."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from edgekiln.settings.schema import Recipe
from edgekiln.training.augment import blended
from edgekiln.training.feeds import Feed, View
from edgekiln.training.objective import Objective
from edgekiln.training.optimizer import Optimizer
from edgekiln.training.precision import depthwise_in_fp32, has_bf16, mixed
from edgekiln.training.student import Student
from edgekiln.training.team import Team


def seeded(*numbers: int) -> np.random.Generator:
    """Seeds PyTorch too. The same place in a run always draws the same numbers, so a resumed run is the same run."""
    random = np.random.default_rng(numbers)
    torch.manual_seed(int(random.integers(2**62)))
    return random


@dataclass
class Stepper:
    student: Student
    feed: Feed
    objective: Objective
    recipe: Recipe
    team: Team
    bf16: bool

    def __post_init__(self) -> None:
        dtype = torch.bfloat16 if has_bf16(self.team.device) else torch.float32
        self.optimizer = Optimizer(self.student, self.student.heads, dtype)
        self._forward: Callable[[Tensor], tuple[Tensor, Tensor | None]] = self.team.parallel(self.student)

    def step(self, everyones: np.ndarray, view: View, learning_rate: float, random: np.random.Generator) -> Tensor:
        """Returns this member's mean loss."""
        indices = self.team.share(everyones)
        batch, goal = self.feed.training(indices, view), self.objective.goal(indices)
        if self.recipe.mixup or self.recipe.cutmix:
            batch, share = blended(batch, self.recipe.mixup, self.recipe.cutmix, random)
            goal = goal.blended(share)
        with mixed(self.team.device, self.bf16):
            logits, imitation = self._forward(batch)
        losses = self.objective.losses(logits, goal, imitation)
        self.student.zero_grad()
        # DDP averages over members, whose parts may differ in size. This makes it the mean over images.
        (losses.sum() * self.team.size / len(everyones)).backward()
        self.optimizer.step(learning_rate)
        return losses.detach().mean()


def seconds_per_step(
    student: Student, feed: Feed, objective: Objective, recipe: Recipe, team: Team, bf16: bool, images: int, view: View
) -> float:
    """Timed on a copy, by this member alone."""
    stepper = Stepper(copy.deepcopy(student).train(), feed, objective, recipe, Team(team.device), bf16)
    times = []
    with depthwise_in_fp32(stepper.student):
        for _ in range(3):
            started = time.perf_counter()
            stepper.step(team.share(np.arange(images)), view, 0, np.random.default_rng(0)).item()
            times.append(time.perf_counter() - started)
    return min(times)
