"""From a recipe and a data set to a trained network."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from edgekiln.data.dataset import Dataset
from edgekiln.data.store import Store, store_spec
from edgekiln.files import value_hash
from edgekiln.progress import note
from edgekiln.settings.schema import Recipe
from edgekiln.tasks import task_for
from edgekiln.training.augment import CROPS, PHOTOS, PHOTOS_FROM_SCRATCH, THUMBNAILS, colour_axes
from edgekiln.training.checkpoint import Checkpoint, Curves, State
from edgekiln.training.coaching import train_system
from edgekiln.training.course import Course
from edgekiln.training.deepening import copy_shallow
from edgekiln.training.feeds import EXAMPLES, Images
from edgekiln.training.lessons import Lessons
from edgekiln.training.loop import Trainer
from edgekiln.training.objective import Objective
from edgekiln.training.scaffolding import scaffolded
from edgekiln.training.schedule import Scheduler
from edgekiln.training.student import Projectors
from edgekiln.training.taps import find_taps
from edgekiln.training.team import Team
from edgekiln.zoo.ensemble import apart
from edgekiln.zoo.network import Network
from edgekiln.zoo.systems.system import System


def input_size(recipe: Recipe, network: Network, picture_side: int) -> tuple[int, int]:
    """The network's own size, or less for small pictures, which gain little from being blown up further."""
    side = network.side if network.fixed_size else min(network.side, max(96, 32 * math.ceil(2 * picture_side / 32)))
    return recipe.input_size or (side, side)


def load_images(network: Network, recipe: Recipe, data: Dataset, cache: Path, team: Team) -> Images:
    native = data.prepared.native
    size = input_size(recipe, network, native.height)
    store, rows = Store(cache, store_spec(native, size)).open(data)
    val = np.arange(len(data["val"]))
    usual = THUMBNAILS if native.height <= 64 else PHOTOS if network.origin else PHOTOS_FROM_SCRATCH
    augmentation = CROPS.get(recipe.crops, usual)
    if recipe.colour_noise:
        some = store[rows[:: 1 + len(rows) // 256], ::4, ::4]
        augmentation = replace(augmentation, colour_axes=recipe.colour_noise * colour_axes(some))
    return Images(
        network=network,
        store=store,
        rows=rows,
        val=data.pixels(data["val"], data.prepared.input(size), np.union1d(val[:EXAMPLES], team.share(val))),
        augmentation=augmentation,
        device=team.device,
    )


def _deadline(recipe: Recipe, started: float) -> float | None:
    return started + 60 * recipe.minutes if recipe.minutes else None


def _beside(checkpoint: Path, name: str) -> Path:
    return checkpoint.with_stem(f"{checkpoint.stem}-{name}")


@dataclass(frozen=True, kw_only=True)
class Job:
    data: Dataset
    images: Images
    lessons: Lessons | None
    team: Team
    fingerprint: str
    """Of the data, the code, the starting weights and the teacher. A checkpoint with another is never resumed."""
    shallow: Network | None = None
    """Trains first, and lends its layers."""

    def train(
        self, network: Network, recipe: Recipe, checkpoint: Path, report: Callable[[Curves], None], started: float
    ) -> State:
        """A classifier or a system, in place."""
        if not isinstance(network.module, System):
            return self.fit(network, recipe, checkpoint, report, started).trainer.state
        saved, deadline = self._saved(checkpoint, recipe), _deadline(recipe, started)
        train_system(network.module, self.data, self._for(network).images, recipe, self.team, saved, report, deadline)
        return saved.state

    def _saved(self, checkpoint: Path, recipe: Recipe) -> Checkpoint:
        torch.backends.cudnn.benchmark = True
        torch.manual_seed(recipe.seed)
        fingerprint = value_hash([self.fingerprint, recipe, self.team.size])
        return Checkpoint(checkpoint, fingerprint, self.team, recipe.checkpoint_seconds)

    def fit(
        self,
        network: Network,
        recipe: Recipe,
        checkpoint: Path,
        report: Callable[[Curves], None],
        started: float,
        embed: Callable[[Course], np.ndarray] | None = None,
    ) -> Course:
        """Trains `network` in place. `recipe.minutes` counts from `started`, on the monotonic clock."""
        if network.members:
            return self._fit_ensemble(network, recipe, checkpoint, report, started)
        lend = None
        if self.shallow:
            shallow = copy.deepcopy(self.shallow)
            note(f"first the shallow {recipe.shallow}")
            half = recipe.model_copy(update={"minutes": recipe.minutes and recipe.minutes / 2})
            self._for(shallow).fit(shallow, half, _beside(checkpoint, "shallow"), lambda curves: None, started)
            lend = partial(copy_shallow, shallow.module, example=self.images.validation(np.arange(1)).cpu())
        with scaffolded(network, lend):
            course = self.course(network, recipe, checkpoint, report, started)
            course.embed = embed
            course.run()
        return course

    def _for(self, network: Network) -> "Job":
        images = copy.copy(self.images)
        images.network = network
        return replace(self, images=images, shallow=None)

    def _fit_ensemble(
        self, ensemble: Network, recipe: Recipe, checkpoint: Path, report: Callable[[Curves], None], started: float
    ) -> Course:
        """Each member by itself, with a seed of its own. The curves follow one another."""
        curves: Curves = []

        def continued(rows: Curves) -> Curves:
            return [row | {"epoch": epoch} for epoch, row in enumerate(curves + rows)]

        with apart(ensemble) as members:
            for number, member in enumerate(members):
                note(f"member {number + 1} of {len(members)}")
                minutes = recipe.minutes and recipe.minutes * (number + 1) / len(members)
                own = recipe.model_copy(update={"seed": recipe.seed + number, "minutes": minutes})
                path = _beside(checkpoint, f"member{number}")
                course = self._for(member).fit(member, own, path, lambda rows: report(continued(rows)), started)
                curves = continued(course.trainer.state.curves)
                decisions = course.trainer.state.decisions
        course = self.course(ensemble, recipe, checkpoint, report, started)
        course.judge(curves, decisions)
        return course

    def course(
        self, network: Network, recipe: Recipe, checkpoint: Path, report: Callable[[Curves], None], started: float
    ) -> Course:
        """Where the checkpoint stands, ready to go on."""
        team, saved = self.team, self._saved(checkpoint, recipe)
        task = task_for(self.data.prepared)
        objective = Objective(task, self.data["train"], self.lessons, recipe, team.device, network.margin)
        projectors = self._projectors(network, self.lessons) if self.lessons else None
        whole = nn.ModuleList([network.module, projectors or nn.Identity(), *(a.head for a in network.auxiliaries)])
        whole.to(team.device).to(memory_format=torch.channels_last)
        if saved.state.weights:
            note(f"resuming from the checkpoint in epoch {len(saved.state.curves)}")
            whole.load_state_dict(saved.state.weights)
        trainer = Trainer(
            whole=whole,
            objective=objective,
            val=self.data["val"],
            recipe=recipe,
            team=team,
            checkpoint=saved,
            report=report,
        )
        return Course(network, projectors, self.images, trainer, Scheduler(trainer, _deadline(recipe, started)))

    def _projectors(self, network: Network, lessons: Lessons) -> Projectors:
        classifier = network.module.get_submodule(network.classifier)
        taps = find_taps(network.module, classifier, self.images.validation(np.arange(1)).cpu())
        return Projectors(classifier, taps, lessons)
