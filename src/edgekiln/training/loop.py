"""Trains a classifier through one phase after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from edgekiln.data.index import Sample
from edgekiln.progress import note, track
from edgekiln.settings.schema import Recipe
from edgekiln.tasks.temperature import fit_temperature
from edgekiln.training.checkpoint import Checkpoint, Curves, State
from edgekiln.training.epochs import NOISE, NORM_MOMENTUM, Drill, Phase, finite, run_epochs
from edgekiln.training.feeds import Feed, View, batches
from edgekiln.training.objective import Goal, Objective
from edgekiln.training.passes import Pass, eager
from edgekiln.training.stepper import Stepper
from edgekiln.training.student import Student
from edgekiln.training.team import Team

LEAST_TO_COMPARE = 100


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
        view = View()

        def begin(epoch: int, random: np.random.Generator) -> np.ndarray:
            nonlocal view
            view, self.objective.heeds_teacher = view_of(epoch), self.teacher_leads()
            return self.objective.epoch(random)

        def step(indices: np.ndarray, number: int, random: np.random.Generator) -> Tensor:
            # Each momentum and each size would be compiled anew.
            compiled = phase.compiled and number * NORM_MOMENTUM >= 1 and view.scale == 1
            loss = stepper.step(indices, view, phase.rate(number), random, compiled)
            if average:
                average.update_parameters(student.module)
            return loss

        def review(epoch: int, loss: float) -> float:
            self.team.align(judged)
            score = self.record(eager(judged, phase.precision), feed, loss, view.scale)
            if self.recipe.patience and view.scale == 1 and score > self.state.best_score:
                self._keep(score, student.module, judged)
            return score

        saved = {"optimizer": stepper.optimizer, "scaler": stepper.scaler} | ({"average": average} if average else {})
        drill = Drill(begin=begin, step=step, review=review, learning=student, saved=saved)
        with stepper.ready():
            run_epochs(phase, drill, self.whole, self.recipe, self.team, self.checkpoint)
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
        loss = finite(self.objective.losses(logits, goal).mean().item(), len(self.state.curves))
        score = float(task.measure(self.scores(logits), self.val).score.value)
        return {"val_loss": loss, "val_score": score, "temperature": fit_temperature(task, logits, self.val)}

    def record(self, run: Pass, feed: Feed, train_loss: float, scale: float = 1.0) -> float:
        """Adds a row to the curves, and returns the validation score."""
        curves = self.state.curves
        row = {"epoch": len(curves), "train_loss": finite(train_loss, len(curves))}
        curves.append(row | self.validate(run, partial(feed.validation, scale=scale)))
        if self.team.leads:
            self.report(curves)
        return curves[-1]["val_score"]
