"""Which phases a network goes through."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from edgekiln.tasks import MIRROR_DROP
from edgekiln.training.checkpoint import Curves
from edgekiln.training.epochs import Phase
from edgekiln.training.feeds import EXAMPLES, Cached, Feed, Fronted, Images, View
from edgekiln.training.frozen import Halves, split
from edgekiln.training.head import fit_head, fit_projector
from edgekiln.training.loop import Trainer
from edgekiln.training.passes import Pass, eager, frozen
from edgekiln.training.precision import Precision, choose_precision, is_depthwise
from edgekiln.training.schedule import Defaults, Scheduler
from edgekiln.training.stepper import seeded
from edgekiln.training.student import Projectors, Student
from edgekiln.training.taps import Reading, Seen
from edgekiln.zoo.network import Network

HEAD, ENSEMBLE = "fitting the classifier", "averaging the members"
LATE = Defaults(
    title="tuning late layers", images=13_000, least_epochs=2, most_epochs=20, batch_size=32, learning_rate=7e-4
)
ALL = Defaults(
    title="tuning all layers", images=9_000, least_epochs=3, most_epochs=20, batch_size=32, learning_rate=7e-4
)
RETRAIN = Defaults(
    title="retraining", images=15_000, least_epochs=3, most_epochs=20, batch_size=32, learning_rate=1.5e-3
)
SCRATCH = Defaults(title="training", images=65_000, least_epochs=10, most_epochs=100, batch_size=64, learning_rate=4e-3)

TAIL_SHARE, MOST_TAIL_SHARE = 1 / 3, 0.7
"""Of the arithmetic. On a smaller input than it was made for, more of a network has to adapt, and can afford to."""
HEAD_IMAGES = 20_000
MOST_CACHED_IMAGES = 50_000
MOST_VIEWS, MOST_CACHED_EPOCHS = 4, 20
FEW_IMAGES = 10
"""For each label. With fewer, tuning learns them by heart, and the classifier alone does better."""
GOOD_ENOUGH = 0.92
HEAD_SHRINK = 0.2
SMALLEST_SIDE = 96


@dataclass
class Course:
    """After a stop it takes the same turns: each choice is in the checkpoint, and what is done is skipped."""

    network: Network
    projectors: Projectors | None
    images: Images
    trainer: Trainer
    scheduler: Scheduler
    embed: "Callable[[Course], np.ndarray] | None" = None
    """For a caller that has its own use for the frozen network's pass over the images."""

    def __post_init__(self) -> None:
        self._recipe, self._state, self._decide = (
            self.trainer.recipe,
            self.trainer.state,
            self.trainer.checkpoint.decide,
        )
        self.classifier = self.network.module.get_submodule(self.network.classifier)

    def run(self) -> None:
        if self.network.origin is not None:
            self._transfer()
        elif SCRATCH.title not in self._state.finished:
            self._from_scratch()
        self._calibrate()

    def retrain(self, flip: bool | None) -> None:
        """All layers of a pruned network."""
        self.trainer.keep_zeros = bool(self._recipe.sparsity)
        if RETRAIN.title not in self._state.finished:
            student, view = self._student(RETRAIN, self.network.module), View(flip=bool(self._recipe.flip or flip))
            self.trainer.run(self.scheduler.phase(RETRAIN, student, self.images), student, self.images, lambda _: view)
        self._calibrate()

    def judge(self, curves: Curves, decisions: dict[str, Any]) -> None:
        """An ensemble whose members have trained, with these curves and, the last of them, these decisions."""
        if ENSEMBLE not in self._state.finished:
            self._state.curves, self._state.decisions = curves, dict(decisions)
            self.trainer.record(eager(self.network.module, self._precision), self.images, curves[-1]["train_loss"])
            self.trainer.finish(ENSEMBLE)
        self._calibrate()

    def _calibrate(self) -> None:
        # In the weights, so that every engine and every runtime gives calibrated scores.
        for parameter in self.classifier.parameters():
            parameter.detach().div_(self._state.best_temperature)

    def passes(self, module: nn.Module, images: int) -> Pass:
        """For so many images, through a part that does not train meanwhile."""
        return frozen(module, self._precision, self.images.validation(np.arange(1)), images // self.trainer.team.size)

    def _student(self, phase: Defaults, module: nn.Module) -> Student:
        taught = self._decide(f"teacher for {phase.title}", self.trainer.teacher_leads)
        auxiliaries = self.network.auxiliaries if module is self.network.module else []
        return Student(module, self.classifier, self.projectors if taught else None, auxiliaries)

    def _from_scratch(self) -> None:
        smallest = self._smallest_scale()

        def scale(done: float) -> float:
            return float(np.interp(done, [0.55, 0.95], [smallest, 1]))

        scales = tuple(map(scale, np.linspace(0.05, 1, 20)))
        student = self._student(SCRATCH, self.network.module)
        phase = self.scheduler.phase(SCRATCH, student, self.images, scales=scales)

        def view_of(epoch: int) -> View:
            now = scale((epoch + 1) / phase.epochs)
            run = eager(self.network.module, phase.precision)
            return View(flip=self._mirrors(run, now, can_tell=epoch >= max(2, phase.epochs / 5)), scale=now)

        self.trainer.run(phase, student, self.images, view_of)

    @torch.no_grad()
    def _smallest_scale(self) -> float:
        if self.network.fixed_size:
            return 1.0
        scale = min(1.0, SMALLEST_SIDE / min(self.images.size))
        try:
            self.network.module.eval()(self.images.validation(np.arange(1), scale))
        except (RuntimeError, AssertionError):
            return 1.0  # The network takes one size only.
        return scale

    def _transfer(self) -> None:
        """The head, then the late layers, then everything if that was not enough."""
        layers, finished = self._recipe.layers, self._state.finished
        # An attack needs gradients down to the pixels, and a spatial transformer lies before all else.
        from_the_pixels = bool(self._recipe.adversarial) or (self._recipe.spatial_transformer and layers == "auto")
        if from_the_pixels:
            layers = "all"
        if layers == "auto" and self.trainer.objective.images < FEW_IMAGES * len(next(self.classifier.parameters())):
            layers = "head"
        # Their gradients take a quarter of a step, and the pretrained kernels serve as well.
        for layer in filter(is_depthwise, self.network.module.modules()):
            layer.requires_grad_(False)
        share = np.clip(TAIL_SHARE * self.network.side**2 / np.prod(self.images.size), TAIL_SHARE, MOST_TAIL_SHARE)
        example = self.images.validation(np.arange(1))
        halves = None if layers == "head" or from_the_pixels else split(self.network.module, example, share)
        if halves and LATE.title not in finished:
            self._tune_late_layers(halves, share)
        elif HEAD not in finished:
            self._fit_head(self.network.module, self.images)
        wanted = layers == "all" or (layers != "head" and not halves)
        wanted |= layers == "auto" and self._state.best_score < GOOD_ENOUGH
        if (
            self._decide("all layers", lambda: wanted and self.scheduler.seconds_left() > 0)
            and ALL.title not in finished
        ):
            student = self._student(ALL, self.network.module)
            self._tune(self.scheduler.phase(ALL, student, self.images), student, self.images)

    def _saves_time_for_all(self, tail_share: float) -> bool:
        """Under a time budget, this has to be foreseen from how far off the classifier alone is."""
        far_off = self._state.curves[0]["val_score"] < GOOD_ENOUGH - 0.03 and tail_share < 0.5
        return self._recipe.layers == "all" or (self._recipe.layers == "auto" and far_off)

    def _tune_late_layers(self, halves: Halves, tail_share: float) -> None:
        front = self.passes(halves.front, MOST_VIEWS * self.trainer.objective.images)
        fronted, started = Fronted(front, self.images), time.monotonic()
        # A team would need a cache each, and a large data set is seen too seldom to repay one.
        alone = self.trainer.team.size == 1 and self.trainer.team.device.type == "cpu"
        feed: Feed = (
            Cached(fronted, self.trainer.objective.images)
            if alone and self.trainer.objective.images <= MOST_CACHED_IMAGES
            else fronted
        )
        view_seconds = time.monotonic() - started
        if HEAD not in self._state.finished:
            self._fit_head(halves.tail, feed)
        student = self._student(LATE, halves.tail)
        share = 0.3 if self._saves_time_for_all(tail_share) else 1.0
        phase = self.scheduler.phase(LATE, student, feed, time_share=share, seconds_per_epoch=view_seconds)
        self._mirrors(lambda batch: eager(halves.tail, self._precision)(front(batch)))
        # A few views, shown very often, would be learnt by heart.
        self._tune(phase, student, feed if phase.epochs <= MOST_CACHED_EPOCHS else fronted)

    @cached_property
    def _precision(self) -> Precision:
        """For passes without gradients."""
        batch = self.images.validation(np.arange(min(EXAMPLES, len(self.images.val))))

        def seconds(precision: Precision) -> float:
            return min(timeit.repeat(lambda: eager(self.network.module, precision)(batch), number=1, repeat=2))

        return self._decide("precision", lambda: choose_precision(self._recipe.precision, batch.device, seconds))

    def _fit_head(self, module: nn.Module, feed: Feed) -> None:
        objective, whole = self.trainer.objective, feed is self.images
        indices = np.arange(min(objective.labelled, HEAD_IMAGES))
        if whole and self.embed:
            features = torch.from_numpy(self.embed(self)[indices]).to(self.images.device)
        else:
            reading = Reading(module, Seen(self.classifier, []), lambda seen: seen.embedding)
            run = self.passes(reading, len(indices)) if whole else eager(reading, self._precision)
            features = self.trainer.outputs(run, feed.plain, indices, "embedding")
        goal = objective.goal(indices, drawn=False)
        loss = fit_head(self.classifier, features, lambda logits: objective.losses(logits, goal).mean())
        if self.projectors and objective.lessons:
            embeddings = torch.from_numpy(objective.lessons.embeddings[indices]).to(features)
            fit_projector(self.projectors.embedding, features, embeddings)
        self.trainer.team.align(self.trainer.whole)
        self.trainer.record(eager(module, self._precision), feed, loss)
        self.trainer.finish(HEAD)

    def _tune(self, phase: Phase, student: Student, feed: Feed) -> None:
        flip = self._mirrors(eager(self.network.module, self._precision))
        if not self._state.phase:
            # A head that already fits the training images would leave the layers below nothing to learn.
            for parameter in self.classifier.parameters():
                parameter.detach().mul_(HEAD_SHRINK if parameter.requires_grad else 1)

        def view_of(epoch: int) -> View:
            # A view is made when it is first needed: every other epoch.
            while isinstance(feed, Cached) and len(feed) < min((epoch + 3) // 2, phase.epochs // 2, MOST_VIEWS):
                seeded(self._recipe.seed, len(feed))
                feed.add_view(flip)
            return View(epoch=epoch, flip=flip)

        self.trainer.run(phase, student, feed, view_of)

    def _mirrors(self, run: Pass, scale: float = 1.0, can_tell: bool = True) -> bool:
        """Flips help, unless a mirror changes the label (digits, arrows). A network that never saw one can tell."""
        if self._recipe.flip is not None or not can_tell:
            return bool(self._recipe.flip)
        if "flip" not in self._state.decisions:
            score = self.trainer.validate(run, lambda part: self.images.validation(part, scale).flip(3))["val_score"]
            self._state.decisions["flip"] = score >= self._state.curves[-1]["val_score"] - MIRROR_DROP
        return self._state.decisions["flip"]
