"""The training loop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from edgekiln.data.index import Sample
from edgekiln.errors import TrainingError
from edgekiln.progress import note, progress, track
from edgekiln.settings.schema import Recipe
from edgekiln.tasks.temperature import fit_temperature
from edgekiln.training.checkpoint import Checkpoint, Curves, State
from edgekiln.training.feeds import Feed, View, batches
from edgekiln.training.objective import Goal, Objective
from edgekiln.training.passes import Pass, eager
from edgekiln.training.precision import Precision
from edgekiln.training.stepper import Stepper, seeded
from edgekiln.training.student import Student
from edgekiln.training.team import Team

WARM_UP = 0.1
NORM_MOMENTUM = 0.1
LEAST_TO_COMPARE = 100
NOISE = 0.005
"""A later phase's weights are kept unless they score this much less."""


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


@dataclass(kw_only=True)
class Trainer:
    whole: nn.Module
    """Everything that a checkpoint holds."""
    objective: Objective
    val: Sequence[Sample]
    recipe: Recipe
    team: Team
    checkpoint: Checkpoint
    report: Callable[[Curves], None]
    """Called on the leader after each epoch, with all the rows so far."""
    keep_zeros: bool = False
    """For a network whose weights were pruned."""

    @property
    def state(self) -> State:
        return self.checkpoint.state

    def run(self, phase: Phase, student: Student, feed: Feed, view_of: Callable[[int], View]) -> None:
        """Goes on from wherever the checkpoint stands. `view_of(epoch)` is asked before each epoch."""
        stepper = Stepper(student, feed, self.objective, self.recipe, self.team, phase.precision, self.keep_zeros)
        decay = get_ema_multi_avg_fn(self.recipe.ema or 0)
        average = AveragedModel(student.module, multi_avg_fn=decay, use_buffers=True) if self.recipe.ema else None
        judged = average.module if average else student.module
        at = self.state.phase = self.state.phase or {"step": 0, "loss": 0.0, "peak": -1.0, "stale": 0}
        if "optimizer" in at:
            stepper.optimizer.load_state_dict(at["optimizer"])
            stepper.scaler.load_state_dict(at["scaler"])
            if average:
                average.load_state_dict(at["average"])
        norms = [layer for layer in student.modules() if isinstance(layer, nn.BatchNorm2d)]
        place = (self.recipe.seed, len(self.state.finished))

        with progress(phase.title, phase.steps - at["step"]) as advance, stepper.ready():
            while at["step"] < phase.steps and at["stale"] < (self.recipe.patience or math.inf):
                epoch, first = divmod(at["step"], phase.epoch_steps)
                view = view_of(epoch)
                order = np.array_split(self.objective.epoch(seeded(*place, epoch)), phase.epoch_steps)
                order = order[: phase.steps - epoch * phase.epoch_steps]
                loss = torch.tensor(at["loss"], device=self.team.device)
                self.objective.heeds_teacher = self.teacher_leads()
                student.train()
                for number in range(first, len(order)):
                    if self.checkpoint.due:
                        at["loss"], at["optimizer"] = self._finite(loss.item()), stepper.optimizer.state_dict()
                        at["scaler"] = stepper.scaler.state_dict()
                        at["average"] = average.state_dict() if average else None
                        self.checkpoint.save(self.whole.state_dict())
                    for norm in norms:
                        # A plain mean at first, or after a short phase the statistics would still be the old ones.
                        norm.momentum = max(NORM_MOMENTUM, 1 / (at["step"] + 1))
                    random = seeded(*place, epoch, number + 1, self.team.rank)
                    # Each momentum and each size would be compiled anew.
                    compiled = phase.compiled and at["step"] * NORM_MOMENTUM >= 1 and view.scale == 1
                    loss += stepper.step(order[number], view, phase.rate(at["step"]), random, compiled) / len(order)
                    if average:
                        average.update_parameters(student.module)
                    at["step"] += 1
                    advance(1)
                self.team.align(judged)
                everyones_loss = self.team.gather([loss[None]]).mean().item()
                score = self.record(eager(judged, phase.precision), feed, everyones_loss, view.scale)
                at.update(loss=0.0, peak=max(score, at["peak"]), stale=0 if score > at["peak"] else at["stale"] + 1)
                if self.recipe.patience and view.scale == 1 and score > self.state.best_score:
                    self._keep(score, student.module, judged)
        if average:
            student.module.load_state_dict(judged.state_dict())
        self.finish(phase.title)

    def teacher_leads(self) -> bool:
        """On data unlike its own, a teacher is soon overtaken, and would then hold its student back."""
        lessons, best = self.objective.lessons, max((row["val_score"] for row in self.state.curves), default=0)
        return lessons is not None and (len(self.val) < LEAST_TO_COMPARE or best <= lessons.val_score)

    def finish(self, title: str) -> None:
        """Ends a phase with its weights, or with the best earlier ones if it did harm."""
        score = self.state.curves[-1]["val_score"]
        # Robustness is bought with clean accuracy, which is all that the score shows.
        if self.state.best is not None and score < self.state.best_score - NOISE and not self.recipe.adversarial:
            self.whole.load_state_dict(self.state.best)
            note(f"going back to the earlier weights that scored {self.state.best_score:.1%}")
        else:
            self._keep(score, self.whole, self.whole)
        self.state.finished.append(title)
        self.state.phase = {}
        self.checkpoint.save(self.whole.state_dict())

    def _keep(self, score: float, trained: nn.Module, judged: nn.Module) -> None:
        """Remembers the whole network as the best, with `judged` in the place of its part `trained`."""
        pairs = zip(trained.state_dict(keep_vars=True).values(), judged.state_dict().values(), strict=True)
        swapped = {id(own): other for own, other in pairs}
        whole = self.whole.state_dict(keep_vars=True).items()
        self.state.best = {name: swapped.get(id(tensor), tensor).detach().clone() for name, tensor in whole}
        self.state.best_score, self.state.best_temperature = score, self.state.curves[-1]["temperature"]

    def outputs(self, run: Pass, read: Callable[[np.ndarray], Tensor], indices: np.ndarray, title: str) -> Tensor:
        """Each computed once by the team."""
        parts = batches(self.team.share(indices), self.team.device)
        return self.team.gather([run(read(part)) for part in track(parts, title, len(parts))])

    def scores(self, logits: Tensor) -> np.ndarray:
        return (logits.softmax(1) if self.objective.task.activation == "softmax" else logits.sigmoid()).cpu().numpy()

    def validate(self, run: Pass, read: Callable[[np.ndarray], Tensor]) -> dict[str, float]:
        task, logits = self.objective.task, self.outputs(run, read, np.arange(len(self.val)), "validating").cpu()
        goal = Goal(task.expected(torch.from_numpy(task.truth(self.val))), torch.ones(len(self.val)))
        loss = self._finite(self.objective.losses(logits, goal).mean().item())
        score = float(task.measure(self.scores(logits), self.val).score.value)
        return {"val_loss": loss, "val_score": score, "temperature": fit_temperature(task, logits, self.val)}

    def record(self, run: Pass, feed: Feed, train_loss: float, scale: float = 1.0) -> float:
        """Adds a row to the curves, and returns the validation score."""
        curves = self.state.curves
        row = {"epoch": len(curves), "train_loss": self._finite(train_loss)}
        curves.append(row | self.validate(run, partial(feed.validation, scale=scale)))
        if self.team.leads:
            self.report(curves)
        return curves[-1]["val_score"]

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise TrainingError(
                f"the loss became {loss} in epoch {len(self.state.curves)}: the steps were too large, or the starting "
                "weights are damaged. Lower train.learning_rate, or set train.precision to fp32."
            )
        return loss
