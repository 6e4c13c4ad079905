"""Trains a system: one phase, as its task's coach describes it."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.data.dataset import Dataset
from edgekiln.progress import note
from edgekiln.runtime.manifest import Description
from edgekiln.settings.schema import Recipe
from edgekiln.tables import lookup
from edgekiln.tasks import judge_for
from edgekiln.training.checkpoint import Checkpoint, Curves
from edgekiln.training.coaches import COACHES
from edgekiln.training.coaches.coach import Coach
from edgekiln.training.epochs import NOISE, Drill, Phase, run_epochs
from edgekiln.training.feeds import Images
from edgekiln.training.precision import Precision, choose_precision, depthwise_in_fp32, mixed
from edgekiln.training.team import Team
from edgekiln.zoo.systems import noise_bytes
from edgekiln.zoo.systems.system import System

REVIEWS = 6
"""How often validation is read, unless `patience` needs it after each epoch. It can cost more than an epoch."""
REVIEW_COST = 0.5
"""Of a validation image, beside a training image."""
LARGEST_GRADIENT = 10


class _Stepper:
    def __init__(self, coach: Coach, team: Team, precision: Precision) -> None:
        self._coach, self._team, self._precision = coach, team, precision
        self.learners = coach.learners()
        self.scaler = torch.amp.GradScaler(team.device.type, 2.0**10, enabled=precision == "fp16")

    def step(self, everyones: np.ndarray, rate: float) -> Tensor:
        indices, total = self._team.share(everyones), torch.zeros((), device=self._team.device)
        losses = self._coach.losses(indices)
        for _ in self.learners:
            with mixed(self._team.device, self._precision):
                name, loss = next(losses)
            learner = self.learners[name]
            parameters = learner.param_groups[0]["params"]
            self._coach.system.zero_grad()
            self.scaler.scale(loss * len(indices) / len(everyones)).backward(inputs=parameters)
            self._team.add_gradients(parameters)
            self.scaler.unscale_(learner)  # type: ignore[arg-type]
            nn.utils.clip_grad_norm_(parameters, LARGEST_GRADIENT)
            self.scaler.step(learner, rate)  # type: ignore[arg-type]
            total += loss.detach()
        self.scaler.update()
        return total


def _schedule(coach: Coach, deadline: float | None) -> dict[str, object]:
    recipe, team, defaults, images = coach.recipe, coach.team, coach.defaults, len(coach.data["train"])
    epoch_steps = defaults.epoch_steps(recipe, images, team.size)

    @cache
    def seconds(precision: Precision) -> float:
        """Of one step, by this member alone."""
        before, stepper, times = (
            copy.deepcopy(coach.system.state_dict()),
            _Stepper(coach, Team(team.device), precision),
            [],
        )
        coach.learning.train()
        for _ in range(3):
            started = time.perf_counter()
            stepper.step(np.arange(images // epoch_steps // team.size), 0).item()
            times.append(time.perf_counter() - started)
        coach.system.load_state_dict(before)
        return min(times)

    precision = choose_precision(recipe.precision, team.device, seconds)
    steps = epoch_steps * (recipe.epochs or defaults.epochs_for(images))
    if deadline is not None:
        reviewing = REVIEWS * REVIEW_COST * epoch_steps * len(coach.data["val"]) / images
        affordable = 0.9 * (deadline - time.monotonic()) / seconds(precision) - reviewing
        steps = min(max(1, int(affordable)), epoch_steps * (recipe.epochs or 3 * defaults.most_epochs))
    rate = recipe.learning_rate or defaults.rate_for(steps)
    phase = Phase(
        title=defaults.title,
        steps=steps,
        epoch_steps=epoch_steps,
        learning_rate=rate,
        precision=precision,
        compiled=False,
    )
    return asdict(phase)


@torch.no_grad()
def _run_part(part: nn.Module, device: torch.device, values: np.ndarray) -> np.ndarray:
    return part.eval()(torch.tensor(values, device=device)).cpu().numpy()


def train_system(
    system: System,
    data: Dataset,
    images: Images,
    recipe: Recipe,
    team: Team,
    checkpoint: Checkpoint,
    report: Callable[[Curves], None],
    deadline: float | None,
) -> None:
    """In place. `deadline` is on the monotonic clock."""
    state, task = checkpoint.state, data.prepared.task
    system.to(team.device).to(memory_format=torch.channels_last)
    if state.weights:
        note("resuming from the checkpoint")
        system.load_state_dict(state.weights)
    spec = data.prepared.input(system.size, noise_bytes(recipe, len(data.labels)))
    coach: Coach = lookup(COACHES, "task", task)(system, data, images, spec, recipe, team, state.decisions)
    coach.prepare(resumed=bool(state.weights))
    parts = {name: partial(_run_part, part, team.device) for name, (part, _) in system.parts().items()}
    judge = judge_for(data, Description(task=task, labels=data.labels, input=spec), parts)

    def review(epoch: int, loss: float) -> float | None:
        last, every = epoch == phase.epochs - 1, 1 if recipe.patience else math.ceil(phase.epochs / REVIEWS)
        if (epoch + 1) % every and not last:
            return None
        team.align(system)
        score = coach.review(judge)
        state.curves.append({"epoch": epoch, "train_loss": loss, "val_score": score})
        if team.leads:
            report(state.curves)
        if score > state.best_score - NOISE * last:
            state.best, state.best_score = copy.deepcopy(system.state_dict()), score
        return score

    with depthwise_in_fp32(system):
        phase = Phase(**checkpoint.decide(coach.defaults.title, partial(_schedule, coach, deadline)))  # type: ignore[arg-type]
        team.align(system)
        stepper = _Stepper(coach, team, phase.precision)
        drill = Drill(
            begin=lambda epoch, random: random.permutation(len(data["train"])),
            step=lambda indices, step, random: stepper.step(indices, phase.rate(step)),
            review=review,
            learning=coach.learning,
            saved={**stepper.learners, "scaler": stepper.scaler},
        )
        run_epochs(phase, drill, system, recipe, team, checkpoint)
    assert state.best is not None
    system.load_state_dict(state.best)
