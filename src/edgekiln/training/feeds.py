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
from edgekiln.zoo.network import Network

BATCH = 16
"""For passes that do not train. A small batch stays in the processor's cache."""


class Feed(Protocol):
    def training(self, indices: np.ndarray, epoch: int, flip: bool) -> Tensor:
        """A random view of each of these training images."""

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

    def training(self, indices: np.ndarray, epoch: int, flip: bool) -> Tensor:
        return self.network.normalise(augmented(self._stored(indices), self.size, self.augmentation, flip))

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
    """The front's output for each training image, and for its mirror image once that is asked for."""

    def __init__(self, front: nn.Module, images: Images) -> None:
        self._front, self._images = front.eval(), images
        self._everything = np.arange(len(images.rows))
        self._views = [self._through(images.plain(self._everything), len(images.rows))]
        self._val = self._through(images.validation(), len(images.val))

    def training(self, indices: np.ndarray, epoch: int, flip: bool) -> Tensor:
        if flip and len(self._views) == 1:
            mirrored = (batch.flip(3) for batch in self._images.plain(self._everything))
            self._views.append(self._through(mirrored, len(self._everything)))
        views = self._views if flip else self._views[:1]
        return self._load(np.stack([views[(index + epoch) % len(views)][index] for index in indices]))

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
            features = self._front(batch).movedim(1, -1).clamp(-6e4, 6e4).half().cpu().numpy()
            if stored is None:
                stored = scratch_array((count, *features.shape[1:]), np.float16)
            stored[number * BATCH : (number + 1) * BATCH] = features
        assert stored is not None
        return stored

    def _load(self, features: np.ndarray) -> Tensor:
        return torch.from_numpy(features).to(self._images.device).float().movedim(-1, 1)
