"""Which phases a network goes through, and for how long."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from edgekiln.settings.schema import Recipe
from edgekiln.training.feeds import Features, Images
from edgekiln.training.frozen import split
from edgekiln.training.head import embeddings, fit_head
from edgekiln.training.loop import Phase, Trainer
from edgekiln.training.scaffolding import scaffolded
from edgekiln.zoo.network import Network

TAIL_SHARE = 1 / 3
HEAD_IMAGES = 20_000
MIRROR_DROP = 0.03
GOOD_ENOUGH = 0.94


def input_size(recipe: Recipe, network: Network, picture_side: int) -> tuple[int, int]:
    """The network's own size, or less for small pictures, which gain little from being blown up further."""
    side = min(network.side, max(96, 32 * math.ceil(2 * picture_side / 32)))
    return recipe.input_size or (side, side)


@dataclass
class Course:
    network: Network
    recipe: Recipe
    trainer: Trainer
    images: Images

    def __post_init__(self) -> None:
        self.flip = self.recipe.flip

    def run(self) -> None:
        with scaffolded(self.network):
            self.network.module.to(self.trainer.device, memory_format=torch.channels_last)
            if self.network.origin is None:
                self._from_scratch()
            else:
                self._transfer()

    def _from_scratch(self) -> None:
        phase = self._phase("training", images=120_000, epochs=(10, 100), batch=64, rate=4e-3, decay=0.05)
        self.trainer.run(phase, self.network.module, self.images, lambda done: done >= 0.2 and self._mirrors())

    def _transfer(self) -> None:
        """The head, then the late layers, then everything if that was not enough. A phase that harms is undone."""
        module = self.network.module
        halves = split(module, next(self.images.validation())[:1], TAIL_SHARE)
        feed = Features(halves.front, self.images) if halves else self.images
        tail = halves.tail if halves else module
        self._fit_head(tail, feed)
        score = self.trainer.curves[-1]["val_score"]
        if halves:
            phase = self._phase("tuning late layers", images=11_000, epochs=(2, 20), batch=32, rate=1e-3, decay=0.01)
            score = self._attempt(phase, tail, feed, score)
        if not halves or score < GOOD_ENOUGH:
            phase = self._phase("tuning all layers", images=11_000, epochs=(4, 20), batch=32, rate=1e-3, decay=0.01)
            self._attempt(phase, module, self.images, score)

    def _fit_head(self, module: nn.Module, feed: Features | Images) -> None:
        classifier = self.network.module.get_submodule(self.network.classifier)
        indices = np.arange(min(len(self.trainer.train), HEAD_IMAGES))
        features, expected = embeddings(module, classifier, feed.plain(indices)), self.trainer.expected(indices)
        loss = fit_head(classifier, features, expected, self.trainer.loss)
        self.trainer.record(module, feed, loss)

    def _attempt(self, phase: Phase, module: nn.Module, feed: Features | Images, score: float) -> float:
        before = copy.deepcopy(module.state_dict())
        flip = self._mirrors()
        self.trainer.run(phase, module, feed, lambda _: flip)
        after = self.trainer.curves[-1]["val_score"]
        if after >= score - 0.005:
            return after
        module.load_state_dict(before)
        return score

    def _mirrors(self) -> bool:
        """Flips help, unless a mirror changes the label (digits, arrows). A network that never saw one can tell."""
        if self.flip is None:
            mirrored = (batch.flip(3) for batch in self.images.validation())
            score, _ = self.trainer.validate(self.network.module, mirrored)
            self.flip = score >= self.trainer.curves[-1]["val_score"] - MIRROR_DROP
        return self.flip

    def _phase(self, title: str, images: int, epochs: tuple[int, int], batch: int, rate: float, decay: float) -> Phase:
        """By default, as many epochs as show about `images` images, within the bounds of `epochs`."""
        return Phase(
            title=title,
            epochs=self.recipe.epochs or int(np.clip(round(images / len(self.trainer.train)), *epochs)),
            batch_size=self.recipe.batch_size or min(batch, max(4, len(self.trainer.train) // 4)),
            learning_rate=self.recipe.learning_rate or rate,
            weight_decay=decay,
        )
