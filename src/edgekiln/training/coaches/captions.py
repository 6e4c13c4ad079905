"""Trains the caption's writer and the alignment, on features that are computed once."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from edgekiln.data.dataset import scratch_array
from edgekiln.progress import track
from edgekiln.runtime.words import numbered
from edgekiln.training.augment import resized
from edgekiln.training.coaches.coach import Adam, Coach, Learner
from edgekiln.training.feeds import batches
from edgekiln.training.schedule import Defaults

MOST_SENTENCES = 5
"""Of a picture in one step."""
MEASURED_IMAGES = 2000


class CaptionCoach(Coach):
    defaults = Defaults(
        title="training", images=14_000, least_epochs=10, most_epochs=60, batch_size=20, learning_rate=2e-3
    )

    @torch.no_grad()
    def prepare(self, resumed: bool) -> None:
        system, train = self.system.eval(), self.data["train"]
        self._regions = scratch_array((len(train), len(system.pooling), len(system.centre)), np.float32)
        parts = batches(np.arange(len(train)), self.team.device)
        for part in track(parts, "caching features", len(parts)):
            pixels = resized(self.images.stored(part), system.size).permute(0, 2, 3, 1)
            self._regions[part] = system.regions(pixels).cpu().numpy()
        some = self.on_device(self._regions[:: 1 + len(train) // MEASURED_IMAGES])
        system.centre.copy_(some.mean((0, 1)))
        system.spread.copy_((some - system.centre).std().clamp(min=1e-12))
        words = numbered([caption for sample in train for caption in sample.captions], self.data.labels)
        self._words = np.split(words, np.cumsum([len(sample.captions) for sample in train]))
        self._val: dict[int, Tensor] = {}

    def learners(self) -> dict[str, Learner]:
        return {"captioner": Adam(self.system.parameters(), weight_decay=0.1)}

    def losses(self, indices: np.ndarray) -> Iterator[tuple[str, Tensor]]:
        drawn = [self._words[i][torch.randperm(len(self._words[i]))[:MOST_SENTENCES].numpy()] for i in indices]
        owners = np.repeat(np.arange(len(indices)), list(map(len, drawn)))
        batch = self._regions[indices], np.concatenate(drawn), owners
        yield "captioner", self.system.loss(*map(self.on_device, batch))

    def answers(self, indices: np.ndarray) -> Tensor:
        if indices[0] not in self._val:
            self._val[indices[0]] = self.system.regions(self.on_device(self.images.val[indices]))
        return self.system.describe(self._val[indices[0]])
