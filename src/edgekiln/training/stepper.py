"""One update of the weights."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from edgekiln.errors import TrainingError, one_line
from edgekiln.settings.schema import Recipe
from edgekiln.training.attacks import attacked
from edgekiln.training.augment import draw_blend
from edgekiln.training.feeds import Feed, Images, View
from edgekiln.training.objective import Goal, Objective
from edgekiln.training.optimizer import Optimizer
from edgekiln.training.precision import Precision, depthwise_in_fp32, mixed, quickest_type
from edgekiln.training.student import Answers, Student
from edgekiln.training.team import Team

Forward = Callable[[Tensor], Answers]

AUXILIARY_WEIGHT = 0.3


class CompilerError(TrainingError):
    pass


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
    precision: Precision
    keep_zeros: bool = False

    def __post_init__(self) -> None:
        dtype = quickest_type(self.team.device)
        self.optimizer = Optimizer(self.student, self.student.heads, dtype, keep_zeros=self.keep_zeros)
        # FP16 rounds small gradients to zero, unless the loss is scaled up.
        self.scaler = torch.amp.GradScaler(self.team.device.type, 2.0**10, enabled=self.precision == "fp16")
        self._forward: Forward = self.team.parallel(self.student)
        self._compiled: Forward | None = None

    @contextmanager
    def ready(self) -> Iterator[None]:
        with depthwise_in_fp32(self.student), self.student.watching():
            yield

    def step(
        self, everyones: np.ndarray, view: View, rate: float, random: np.random.Generator, compiled: bool = False
    ) -> Tensor:
        """Returns this member's mean loss."""
        indices = self.team.share(everyones)
        batch, frames = self.feed.training(indices, view)
        goal = self.objective.goal(indices, frames if self.student.projectors else None)
        if blend := draw_blend(self.recipe.mixup, self.recipe.cutmix, batch, random):
            batch, goal = blend.maps(batch), goal.blended(blend)
        if self.recipe.adversarial:
            batch = self._attacked(batch, goal)
        with mixed(self.team.device, self.precision):
            answers = self._run_compiled(batch) if compiled else self._forward(batch)
        losses = self.objective.losses(answers.logits, goal, answers.imitation)
        for logits in answers.auxiliary_logits:
            losses = losses + AUXILIARY_WEIGHT * self.objective.losses(logits, goal)
        self.student.zero_grad()
        # DDP averages over members, whose parts may differ in size. This makes it the mean over images.
        self.scaler.scale(losses.sum() * self.team.size / len(everyones)).backward()
        self.scaler.step(self.optimizer, rate)  # type: ignore[arg-type]
        self.scaler.update()
        return losses.detach().mean()

    def _attacked(self, batch: Tensor, goal: Goal) -> Tensor:
        assert isinstance(self.feed, Images)
        network = self.feed.network

        def loss(pixels: Tensor) -> Tensor:
            with mixed(self.team.device, self.precision):
                return self.objective.losses(self.student.module(network.normalise(pixels)), goal)

        self.student.eval()  # The attack's passes must not move the statistics of batch norm.
        pixels = attacked(loss, network.pixels_of(batch), self.recipe.adversarial, self.recipe.adversarial_steps)
        self.student.train()
        return network.normalise(pixels)

    def _run_compiled(self, batch: Tensor) -> Answers:
        from torch._dynamo.exc import TorchDynamoException

        if self._compiled is None:
            torch.compiler.reset()  # Earlier phases' graphs would count against the limit on recompiling.
            self._compiled = torch.compile(self._forward, dynamic=False)
        try:
            return self._compiled(batch)
        except TorchDynamoException as error:
            raise CompilerError(
                f"torch.compile failed ({one_line(error, 160)}). Set train.compile to false."
            ) from error

    def seconds(self, images: int, view: View, compiled: bool = False) -> float:
        """Of one step. It changes the student, so time a `rehearsal`."""
        times = []
        with self.ready():
            for _ in range(3):
                started = time.perf_counter()
                self.step(np.arange(images), view, 0, np.random.default_rng(0), compiled).item()
                times.append(time.perf_counter() - started)
        return min(times)


def rehearsal(student: Student, feed: Feed, objective: Objective, recipe: Recipe, team: Team, of: Precision) -> Stepper:
    """On a copy, by this member alone."""
    return Stepper(copy.deepcopy(student).train(), feed, objective, recipe, Team(team.device), of)
