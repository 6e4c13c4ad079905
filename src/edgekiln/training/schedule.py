"""How long a phase is, and in which precision. Probes and clocks become a number of steps, once."""

import math
import time
from dataclasses import asdict, dataclass
from functools import cache

import numpy as np

from edgekiln.errors import TrainingError
from edgekiln.settings.schema import Recipe
from edgekiln.training.epochs import Phase
from edgekiln.training.feeds import Feed, View
from edgekiln.training.loop import Trainer
from edgekiln.training.precision import Precision, choose_precision, is_gain
from edgekiln.training.stepper import CompilerError, rehearsal
from edgekiln.training.student import Student

TAUGHT_LONGER = 1.7
"""Labels are soon learnt by heart; a teacher's embeddings are not."""
STEPS_AT_FULL_RATE = 700
WORTH_COMPILING = 300
"""Seconds that a phase on a GPU must take. Compiling takes a minute or more."""
FORWARD_SHARE = 0.35
"""What a pass without gradients costs, beside one with them."""


@dataclass(frozen=True, kw_only=True)
class Defaults:
    title: str
    images: int
    """How many the phase shows, if that takes from `least_epochs` to `most_epochs`."""
    least_epochs: int
    most_epochs: int
    batch_size: int
    """For each member of the team."""
    learning_rate: float

    def epoch_steps(self, recipe: Recipe, images: int, members: int) -> int:
        if images < 2 * members:
            raise TrainingError(f"{images} training images are too few for {members} processes. Use fewer.")
        batch = recipe.batch_size or min(self.batch_size * members, max(4, images // 4))
        return min(math.ceil(images / batch), images // (2 * members))  # Batch norm needs two images.

    def epochs_for(self, images: int, longer: float = 1) -> int:
        return int(np.clip(round(longer * self.images / images), self.least_epochs, self.most_epochs))

    def rate_for(self, steps: int) -> float:
        """Matrices keep their norm, so steps never shrink by themselves. A long phase at full rate only jitters."""
        return self.learning_rate * float(np.clip(math.sqrt(STEPS_AT_FULL_RATE / steps), 0.25, 1))


@dataclass(frozen=True)
class Scheduler:
    trainer: Trainer
    deadline: float | None
    """On the monotonic clock."""

    def seconds_left(self) -> float:
        return math.inf if self.deadline is None else self.deadline - time.monotonic()

    def phase(
        self,
        defaults: Defaults,
        student: Student,
        feed: Feed,
        *,
        time_share: float = 1.0,
        scales: tuple[float, ...] = (1.0,),
        seconds_per_epoch: float = 0.0,
    ) -> Phase:
        """Under a time budget, it fills `time_share` of what is left, with epochs spread evenly over `scales`."""
        trainer, recipe, images = self.trainer, self.trainer.recipe, self.trainer.objective.images
        epoch_steps = defaults.epoch_steps(recipe, images, trainer.team.size)

        @cache
        def step_seconds(precision: Precision, scale: float, compiled: bool = False) -> float:
            stepper = rehearsal(student, feed, trainer.objective, recipe, trainer.team, precision)
            return stepper.seconds(images // epoch_steps // trainer.team.size, View(scale=scale), compiled)

        def compiling_pays(precision: Precision, steps: int) -> bool:
            at_full_size = steps * scales.count(1) / len(scales)
            if trainer.team.device.type != "cuda" or at_full_size * step_seconds(precision, 1) < WORTH_COMPILING:
                return False
            try:
                return is_gain(step_seconds(precision, 1), step_seconds(precision, 1, compiled=True))
            except CompilerError:
                return False

        def choose() -> dict[str, object]:
            precision = choose_precision(
                recipe.precision, trainer.team.device, lambda of: step_seconds(of, min(scales))
            )
            usual = defaults.epochs_for(images, TAUGHT_LONGER if student.projectors else 1)
            steps = epoch_steps * (recipe.epochs or usual)
            if self.deadline is not None:
                ends = sorted({min(scales), max(scales)})
                step = np.interp(
                    np.square(scales), np.square(ends), [step_seconds(precision, end) for end in ends]
                ).mean()
                step = step * (1 + FORWARD_SHARE * len(trainer.val) / images) + seconds_per_epoch / epoch_steps
                affordable = max(1, int(0.9 * time_share * self.seconds_left() / step))
                steps = min(affordable, epoch_steps * (recipe.epochs or 3 * defaults.most_epochs))
            phase = Phase(
                title=defaults.title,
                steps=steps,
                epoch_steps=epoch_steps,
                learning_rate=recipe.learning_rate or defaults.rate_for(steps),
                precision=precision,
                compiled=compiling_pays(precision, steps) if recipe.compile is None else recipe.compile,
            )
            return asdict(phase)

        return Phase(**trainer.checkpoint.decide(defaults.title, choose))  # type: ignore[arg-type]
