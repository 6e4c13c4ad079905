"""The loop over epochs and steps, which can stop anywhere and go on as if it had not."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.errors import TrainingError
from edgekiln.progress import progress
from edgekiln.settings.schema import Recipe
from edgekiln.training.checkpoint import Checkpoint
from edgekiln.training.precision import Precision
from edgekiln.training.stepper import seeded
from edgekiln.training.team import Team

WARM_UP = 0.1
NORM_MOMENTUM = 0.1
NOISE = 0.005
"""Later weights are kept unless they score this much less."""


@dataclass(frozen=True, kw_only=True)
class Phase:
    title: str
    steps: int
    epoch_steps: int
    learning_rate: float
    precision: Precision
    compiled: bool

    @property
    def epochs(self) -> int:
        return math.ceil(self.steps / self.epoch_steps)

    def rate(self, step: int) -> float:
        done = (step + 0.5) / self.steps
        return self.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


@dataclass(frozen=True, kw_only=True)
class Drill:
    """What the loop repeats."""

    begin: Callable[[int, np.random.Generator], np.ndarray]
    """Starts an epoch, and gives its images in order."""
    step: Callable[[np.ndarray, int, np.random.Generator], Tensor]
    """Learns from the whole team's images, at a step's number. Gives this member's loss."""
    review: Callable[[int, float], float | None]
    """Ends an epoch, given its loss. Gives the validation score, if it was taken."""
    learning: nn.Module
    saved: Mapping[str, Any]
    """Whatever else has a state dict."""


def finite(loss: float, epoch: int) -> float:
    if not math.isfinite(loss):
        raise TrainingError(
            f"the loss became {loss} in epoch {epoch}: the steps were too large, or the starting "
            "weights are damaged. Lower train.learning_rate, or set train.precision to fp32."
        )
    return loss


def run_epochs(
    phase: Phase, drill: Drill, whole: nn.Module, recipe: Recipe, team: Team, checkpoint: Checkpoint
) -> None:
    """Goes on from wherever the checkpoint stands. It holds `whole`."""
    state = checkpoint.state
    at = state.phase = state.phase or {"step": 0, "loss": 0.0, "peak": -1.0, "stale": 0}
    for name in drill.saved.keys() & at.keys():
        drill.saved[name].load_state_dict(at[name])
    norms = [layer for layer in drill.learning.modules() if isinstance(layer, nn.BatchNorm2d)]
    place = (recipe.seed, len(state.finished))

    with progress(phase.title, phase.steps - at["step"]) as advance:
        while at["step"] < phase.steps and at["stale"] < (recipe.patience or math.inf):
            epoch, first = divmod(at["step"], phase.epoch_steps)
            order = np.array_split(drill.begin(epoch, seeded(*place, epoch)), phase.epoch_steps)
            order = order[: phase.steps - epoch * phase.epoch_steps]
            loss = torch.tensor(at["loss"], device=team.device)
            drill.learning.train()
            for number in range(first, len(order)):
                if checkpoint.due:
                    at.update({name: part.state_dict() for name, part in drill.saved.items()})
                    at["loss"] = finite(loss.item(), len(state.curves))
                    checkpoint.save(whole.state_dict())
                for norm in norms:
                    # A plain mean at first, or after a short phase the statistics would still be the old ones.
                    norm.momentum = max(NORM_MOMENTUM, 1 / (at["step"] + 1))
                random = seeded(*place, epoch, number + 1, team.rank)
                loss += drill.step(order[number], at["step"], random) / len(order)
                at["step"] += 1
                advance(1)
            score = drill.review(epoch, finite(team.gather([loss[None]]).mean().item(), len(state.curves)))
            at["loss"] = 0.0
            if score is not None:
                at.update(peak=max(score, at["peak"]), stale=0 if score > at["peak"] else at["stale"] + 1)
