"""What a phase of training reads: images, or the features that a frozen front makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.data.dataset import scratch_array
from edgekiln.progress import track
from edgekiln.training.augment import Augmentation, augmented, resized
from edgekiln.training.precision import mixed
from edgekiln.zoo.network import Network

BATCH = 16
"""For passes that do not train. A small batch stays in the processor's cache."""


@dataclass(frozen=True, kw_only=True)
class View:
    """How the training images are shown in one epoch."""

    epoch: int = 0
    flip: bool
    scale: float = 1.0
    """Of the input size. Early epochs learn as much from smaller, cheaper images."""


class Feed(Protocol):
    def training(self, indices: np.ndarray, view: View) -> Tensor:
        """A random view of each of these training images."""

    def plain(self, indices: np.ndarray) -> Iterator[Tensor]:
        """These training images as they are, in batches."""

    def validation(self) -> Iterator[Tensor]: ...


@dataclass(frozen=True, kw_only=True)
class Images:
    """uint8 pixels, (images, height, width, 3), which may be mapped from a file."""

    network: Network
    store: np.ndarray
    rows: np.ndarray
    """Each training image's row in `store`."""
    val: np.ndarray
    augmentation: Augmentation
    device: torch.device

    @property
    def size(self) -> tuple[int, int]:
        return self.val.shape[1], self.val.shape[2]

    def training(self, indices: np.ndarray, view: View) -> Tensor:
        height, width = (side if view.scale == 1 else 16 * max(1, round(side * view.scale / 16)) for side in self.size)
        return self.network.normalise(augmented(self._stored(indices), (height, width), self.augmentation, view.flip))

    def plain(self, indices: np.ndarray) -> Iterator[Tensor]:
        for start in range(0, len(indices), BATCH):
            yield self.network.normalise(resized(self._stored(indices[start : start + BATCH]), self.size))

    def validation(self) -> Iterator[Tensor]:
        for start in range(0, len(self.val), BATCH):
            pixels = torch.from_numpy(self.val[start : start + BATCH]).to(self.device)
            yield self.network.normalise(resized(pixels, self.size))

    def _stored(self, indices: np.ndarray) -> Tensor:
        return torch.from_numpy(self.store[self.rows[indices]]).to(self.device)


class Features:
    """The front's output for each training image as it is, and for a few random views of it."""

    def __init__(self, front: nn.Module, images: Images, bf16: bool) -> None:
        self._front, self._images, self._bf16 = front.eval(), images, bf16
        self._views = [self._through(images.plain(np.arange(len(images.rows))), len(images.rows))]
        self._val = self._through(images.validation(), len(images.val))

    def add_view(self, flip: bool) -> None:
        count = len(self._images.rows)
        batches = np.split(np.arange(count), range(BATCH, count, BATCH))
        self._views.append(self._through((self._images.training(batch, View(flip=flip)) for batch in batches), count))

    def training(self, indices: np.ndarray, view: View) -> Tensor:
        return self._load(np.stack([self._views[(index + view.epoch) % len(self._views)][index] for index in indices]))

    def plain(self, indices: np.ndarray) -> Iterator[Tensor]:
        for start in range(0, len(indices), 2 * BATCH):
            yield self._load(self._views[0][indices[start : start + 2 * BATCH]])

    def validation(self) -> Iterator[Tensor]:
        for start in range(0, len(self._val), 2 * BATCH):
            yield self._load(self._val[start : start + 2 * BATCH])

    @torch.no_grad()
    def _through(self, batches: Iterator[Tensor], count: int) -> np.ndarray:
        """Half precision, channels last."""
        stored = None
        for number, batch in enumerate(track(batches, "caching features", -(-count // BATCH))):
            with mixed(batch.device, self._bf16):
                output = self._front(batch)
            features = output.movedim(1, -1).clamp(-6e4, 6e4).half().cpu().numpy()
            if stored is None:
                stored = scratch_array((count, *features.shape[1:]), np.float16)
            stored[number * BATCH : (number + 1) * BATCH] = features
        assert stored is not None
        return stored

    def _load(self, features: np.ndarray) -> Tensor:
        return torch.from_numpy(features).to(self._images.device).float().movedim(-1, 1)
