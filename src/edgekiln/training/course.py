"""Which phases a network goes through, and for how long."""

import copy
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import nn

from edgekiln.settings.schema import Recipe
from edgekiln.training.feeds import Features, Feed, Images, View
from edgekiln.training.frozen import split
from edgekiln.training.head import embeddings, fit_head
from edgekiln.training.loop import Phase, Trainer
from edgekiln.training.precision import bf16_pays, is_depthwise, mixed
from edgekiln.training.scaffolding import scaffolded
from edgekiln.zoo.network import Network

TAIL_SHARE = 1 / 3
HEAD_IMAGES = 20_000
MIRROR_DROP = 0.03
GOOD_ENOUGH = 0.92
HEAD_SHRINK = 0.2
MOST_VIEWS = 4
SMALLEST_SIDE = 96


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

    @property
    def _classifier(self) -> nn.Module:
        return self.network.module.get_submodule(self.network.classifier)

    def run(self) -> None:
        with scaffolded(self.network):
            self.network.module.to(self.trainer.device).to(memory_format=torch.channels_last)
            if self.network.origin is None:
                self._from_scratch()
            else:
                self._transfer()

    def _from_scratch(self) -> None:
        phase = self._phase("training", images=65_000, epochs=(10, 100), batch=64, rate=4e-3)
        smallest = self._smallest_scale()

        def view_of(epoch: int) -> View:
            done = (epoch + 1) / phase.epochs
            scale = np.interp(done, [0.55, 0.95], [smallest, 1])
            return View(flip=self._mirrors(epoch >= max(2, phase.epochs / 5)), scale=float(scale))

        self.trainer.run(phase, self.network.module, self._classifier, self.images, view_of)

    @torch.no_grad()
    def _smallest_scale(self) -> float:
        scale = min(1.0, SMALLEST_SIDE / min(self.images.size))
        try:
            self.network.module.eval()(self.images.training(np.arange(2), View(flip=False, scale=scale)))
        except (RuntimeError, AssertionError):
            return 1.0  # The network takes one size only.
        return scale

    def _transfer(self) -> None:
        """The head, then the late layers, then everything if that was not enough. A phase that harms is undone."""
        module = self.network.module
        example = next(self.images.validation())
        self.trainer.bf16 = bf16_pays(module, example, backward=False)
        # Their gradients take a quarter of a step, and the pretrained kernels serve as well.
        for layer in filter(is_depthwise, module.modules()):
            layer.requires_grad_(False)
        halves = split(module, example[:1], TAIL_SHARE)
        if halves is None:
            score = self._fit_head(module, self.images)
        else:
            features = Features(halves.front, self.images, self.trainer.bf16)
            score = self._fit_head(halves.tail, features)
            phase = self._phase("tuning late layers", images=13_000, epochs=(2, 20), batch=32, rate=7e-4)
            for _ in range(min(phase.epochs // 2, MOST_VIEWS) - 1):
                features.add_view(self._mirrors())
            score = self._attempt(phase, halves.tail, features, score)
        if halves is None or score < GOOD_ENOUGH:
            phase = self._phase("tuning all layers", images=9_000, epochs=(3, 20), batch=32, rate=7e-4)
            self._attempt(phase, module, self.images, score)

    def _fit_head(self, module: nn.Module, feed: Feed) -> float:
        indices = np.arange(min(len(self.trainer.train), HEAD_IMAGES))
        with mixed(self.trainer.device, self.trainer.bf16):
            features = embeddings(module, self._classifier, feed.plain(indices))
        weighted = partial(self.trainer.loss, weights=self.trainer.weights[indices])
        loss = fit_head(self._classifier, features, self.trainer.expected(indices), weighted)
        self.trainer.record(module, feed, loss)
        return self.trainer.curves[-1]["val_score"]

    def _attempt(self, phase: Phase, module: nn.Module, feed: Feed, score: float) -> float:
        before, flip = copy.deepcopy(module.state_dict()), self._mirrors()
        # A head that already fits the training images would leave the layers below nothing to learn.
        for parameter in self._classifier.parameters():
            parameter.detach().mul_(HEAD_SHRINK)
        self.trainer.run(phase, module, self._classifier, feed, lambda epoch: View(epoch=epoch, flip=flip))
        after = self.trainer.curves[-1]["val_score"]
        if after >= score - 0.005:
            return after
        module.load_state_dict(before)
        return score

    def _mirrors(self, can_tell: bool = True) -> bool:
        """Flips help, unless a mirror changes the label (digits, arrows). A network that never saw one can tell."""
        if self.flip is None and can_tell:
            mirrored = (batch.flip(3) for batch in self.images.validation())
            score, _ = self.trainer.validate(self.network.module, mirrored)
            self.flip = score >= self.trainer.curves[-1]["val_score"] - MIRROR_DROP
        return bool(self.flip)

    def _phase(self, title: str, images: int, epochs: tuple[int, int], batch: int, rate: float) -> Phase:
        """By default, as many epochs as show about `images` images, within the bounds of `epochs`."""
        return Phase(
            title=title,
            epochs=self.recipe.epochs or int(np.clip(round(images / len(self.trainer.train)), *epochs)),
            batch_size=self.recipe.batch_size or min(batch, max(4, len(self.trainer.train) // 4)),
            learning_rate=self.recipe.learning_rate or rate,
        )
