"""Which phases a network goes through."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.training.feeds import Cached, Feed, Fronted, Images, View
from edgekiln.training.frozen import Halves, split
from edgekiln.training.head import fit_head, fit_projector
from edgekiln.training.loop import Phase, Trainer
from edgekiln.training.precision import choose_bf16, is_depthwise, mixed
from edgekiln.training.schedule import Defaults, Scheduler
from edgekiln.training.stepper import seeded
from edgekiln.training.student import Student
from edgekiln.zoo.network import Network

HEAD = "fitting the classifier"
LATE = Defaults(
    title="tuning late layers", images=13_000, least_epochs=2, most_epochs=20, batch_size=32, learning_rate=7e-4
)
ALL = Defaults(
    title="tuning all layers", images=9_000, least_epochs=3, most_epochs=20, batch_size=32, learning_rate=7e-4
)
SCRATCH = Defaults(title="training", images=65_000, least_epochs=10, most_epochs=100, batch_size=64, learning_rate=4e-3)

TAIL_SHARE = 1 / 3
HEAD_IMAGES = 20_000
MOST_CACHED_IMAGES = 50_000
MOST_VIEWS = 4
MIRROR_DROP = 0.03
GOOD_ENOUGH = 0.92
HEAD_SHRINK = 0.2
SMALLEST_SIDE = 96


@dataclass
class Course:
    """After a stop it takes the same turns: each choice is in the checkpoint, and what is done is skipped."""

    network: Network
    projector: nn.Linear | None
    images: Images
    trainer: Trainer
    scheduler: Scheduler

    def __post_init__(self) -> None:
        self._recipe, self._state, self._decide = (
            self.trainer.recipe,
            self.trainer.state,
            self.trainer.checkpoint.decide,
        )
        self._classifier = self.network.module.get_submodule(self.network.classifier)
        self._everything = Student(self.network.module, self._classifier, self.projector)
        self._embeddings: Tensor | None = None

    def run(self) -> None:
        if self.network.origin is not None:
            self._transfer()
        elif SCRATCH.title not in self._state.finished:
            self._from_scratch()

    def embeddings(self) -> Tensor:
        """Of every stored image, by the finished network. A frozen one has already seen the training images."""
        known = [self._embeddings] if self._embeddings is not None and self._state.finished == [HEAD] else []
        if len(rest := np.arange(sum(map(len, known)), len(self.images.rows))):
            known.append(self.trainer.embeddings(self._everything, self.images, rest, self._bf16))
        return torch.cat(known)

    def _from_scratch(self) -> None:
        smallest = self._smallest_scale()

        def scale(done: float) -> float:
            return float(np.interp(done, [0.55, 0.95], [smallest, 1]))

        scales = tuple(map(scale, np.linspace(0.05, 1, 20)))
        phase = self.scheduler.phase(SCRATCH, self._everything, self.images, scales=scales)

        def view_of(epoch: int) -> View:
            now = scale((epoch + 1) / phase.epochs)
            return View(flip=self._mirrors(phase.bf16, now, can_tell=epoch >= max(2, phase.epochs / 5)), scale=now)

        self.trainer.run(phase, self._everything, self.images, view_of)

    @torch.no_grad()
    def _smallest_scale(self) -> float:
        scale = min(1.0, SMALLEST_SIDE / min(self.images.size))
        try:
            self.network.module.eval()(self.images.validation(np.arange(1), scale))
        except (RuntimeError, AssertionError):
            return 1.0  # The network takes one size only.
        return scale

    def _transfer(self) -> None:
        """The head, then the late layers, then everything if that was not enough."""
        layers, finished = self._recipe.layers, self._state.finished
        # Their gradients take a quarter of a step, and the pretrained kernels serve as well.
        for layer in filter(is_depthwise, self.network.module.modules()):
            layer.requires_grad_(False)
        halves = (
            None if layers == "head" else split(self.network.module, self.images.validation(np.arange(1)), TAIL_SHARE)
        )
        if halves and LATE.title not in finished:
            self._tune_late_layers(halves)
        elif HEAD not in finished:
            self._fit_head(self._everything, self.images)
        wanted = layers == "all" or (layers != "head" and not halves)
        wanted |= layers == "auto" and self._state.best_score < GOOD_ENOUGH
        if (
            self._decide("all layers", lambda: wanted and self.scheduler.seconds_left() > 0)
            and ALL.title not in finished
        ):
            self._tune(self.scheduler.phase(ALL, self._everything, self.images), self._everything, self.images)

    def _tune_late_layers(self, halves: Halves) -> None:
        student, started = Student(halves.tail, self._classifier, self.projector), time.monotonic()
        fronted = Fronted(halves.front, self.images, self._bf16)
        # A team would need a cache each, and a large data set is seen too seldom to repay one.
        alone = self.trainer.team.size == 1 and self.trainer.team.device.type == "cpu"
        feed = (
            Cached(fronted, self.trainer.objective.images)
            if alone and self.trainer.objective.images <= MOST_CACHED_IMAGES
            else fronted
        )
        view_seconds = time.monotonic() - started
        if HEAD not in self._state.finished:
            self._fit_head(student, feed)
        far_off = self._recipe.layers == "all" or self._state.curves[0]["val_score"] < GOOD_ENOUGH - 0.03
        share = 0.3 if far_off and self._recipe.layers != "late" else 1.0
        phase = self.scheduler.phase(LATE, student, feed, time_share=share, seconds_per_epoch=view_seconds / 2)
        if isinstance(feed, Cached):
            for view in range(1, min(phase.epochs // 2, MOST_VIEWS)):
                flip = self._mirrors(self._bf16)
                seeded(self._recipe.seed, view)
                feed.add_view(flip)
        self._tune(phase, student, feed)

    @cached_property
    def _bf16(self) -> bool:
        """For passes without gradients."""
        batch = self.images.validation(np.arange(min(8, len(self.images.val))))

        @torch.no_grad()
        def seconds(bf16: bool) -> float:
            times = []
            for _ in range(3):
                started = time.perf_counter()
                with mixed(batch.device, bf16):
                    self.network.module.eval()(batch)
                times.append(time.perf_counter() - started)
            return min(times)

        return self._decide("bf16", lambda: choose_bf16(self._recipe.precision, batch.device, seconds))

    def _fit_head(self, student: Student, feed: Feed) -> None:
        objective = self.trainer.objective
        count = min(objective.labelled, HEAD_IMAGES)
        features = self._embeddings = self.trainer.embeddings(student, feed, np.arange(count), self._bf16)
        goal = objective.goal(np.arange(count), drawn=False)
        loss = fit_head(self._classifier, features, lambda logits: objective.losses(logits, goal).mean())
        if self.projector is not None and goal.embeddings is not None:
            fit_projector(self.projector, features, goal.embeddings)
        self.trainer.team.align(self.trainer.whole)
        self.trainer.record(student.module, feed, loss, self._bf16)
        self.trainer.finish(HEAD)

    def _tune(self, phase: Phase, student: Student, feed: Feed) -> None:
        flip = self._mirrors(self._bf16)
        if not self._state.phase:
            # A head that already fits the training images would leave the layers below nothing to learn.
            for parameter in self._classifier.parameters():
                parameter.detach().mul_(HEAD_SHRINK)
        self.trainer.run(phase, student, feed, lambda epoch: View(epoch=epoch, flip=flip))

    def _mirrors(self, bf16: bool, scale: float = 1.0, can_tell: bool = True) -> bool:
        """Flips help, unless a mirror changes the label (digits, arrows). A network that never saw one can tell."""
        if self._recipe.flip is not None or not can_tell:
            return bool(self._recipe.flip)
        if "flip" not in self._state.decisions:
            score, _ = self.trainer.validate(
                self.network.module, lambda part: self.images.validation(part, scale).flip(3), bf16
            )
            self._state.decisions["flip"] = score >= self._state.curves[-1]["val_score"] - MIRROR_DROP
        return self._state.decisions["flip"]
