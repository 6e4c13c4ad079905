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

RESIDENT_SHARE = 0.4
"""Of a GPU's free memory, that the training images may take."""


@dataclass(frozen=True, kw_only=True)
class View:
    """How the images are shown in one epoch."""

    epoch: int = 0
    flip: bool = False
    scale: float = 1.0
    """Of the input size. Early epochs learn as much from smaller, cheaper images."""


class Feed(Protocol):
    def training(self, indices: np.ndarray, view: View) -> Tensor:
        """A random view of each of these training images."""

    def plain(self, indices: np.ndarray) -> Tensor:
        """These training images as they are."""

    def validation(self, indices: np.ndarray, scale: float = 1.0) -> Tensor: ...


def batches(indices: np.ndarray, device: torch.device) -> list[np.ndarray]:
    """For passes that do not train. A small batch stays in the processor's cache."""
    size = 16 if device.type == "cpu" else 128
    return [indices[start : start + size] for start in range(0, len(indices), size)]


@dataclass(kw_only=True)
class Images:
    """uint8 pixels, (images, height, width, 3), which may be mapped from a file."""

    network: Network
    store: np.ndarray
    rows: np.ndarray
    """The row in `store` of each training image, and then of each unlabelled one."""
    val: np.ndarray
    augmentation: Augmentation
    device: torch.device

    def __post_init__(self) -> None:
        self.resident: Tensor | None = None
        shape = (len(self.rows), *self.store.shape[1:])
        if self.device.type == "cuda" and np.prod(shape) < RESIDENT_SHARE * torch.cuda.mem_get_info(self.device)[0]:
            resident = torch.empty(shape, dtype=torch.uint8, device=self.device)
            for indices in batches(np.arange(len(self.rows)), self.device):
                resident[indices] = self._stored(indices)
            self.resident = resident

    @property
    def size(self) -> tuple[int, int]:
        return self.val.shape[1], self.val.shape[2]

    def training(self, indices: np.ndarray, view: View) -> Tensor:
        views = augmented(self._stored(indices), self._scaled(view.scale), self.augmentation, view.flip)
        return self.network.normalise(views)

    def plain(self, indices: np.ndarray) -> Tensor:
        return self.network.normalise(resized(self._stored(indices), self.size))

    def validation(self, indices: np.ndarray, scale: float = 1.0) -> Tensor:
        return self.network.normalise(resized(self._moved(self.val[indices]), self._scaled(scale)))

    def _scaled(self, scale: float) -> tuple[int, int]:
        height, width = (side if scale == 1 else 16 * max(1, round(side * scale / 16)) for side in self.size)
        return height, width

    def _stored(self, indices: np.ndarray) -> Tensor:
        if self.resident is not None:
            return self.resident[self._moved(indices)]
        return self._moved(self.store[self.rows[indices]])

    def _moved(self, array: np.ndarray) -> Tensor:
        if self.device.type == "cuda":
            # From pinned memory, the copy overlaps the step before it.
            return torch.from_numpy(array).pin_memory().to(self.device, non_blocking=True)
        return torch.from_numpy(array).to(self.device)


class Fronted:
    """Images through a frozen front, each time anew."""

    def __init__(self, front: nn.Module, images: Images, bf16: bool) -> None:
        self._front, self.images, self._bf16 = front, images, bf16

    def training(self, indices: np.ndarray, view: View) -> Tensor:
        return self._through(self.images.training(indices, view))

    def plain(self, indices: np.ndarray) -> Tensor:
        return self._through(self.images.plain(indices))

    def validation(self, indices: np.ndarray, scale: float = 1.0) -> Tensor:
        return self._through(self.images.validation(indices, scale))

    @torch.no_grad()
    def _through(self, batch: Tensor) -> Tensor:
        with mixed(batch.device, self._bf16):
            return self._front.eval()(batch).float()


class Cached:
    """A front's output for each training image as it is, and for a few random views of it."""

    def __init__(self, source: Fronted, count: int) -> None:
        self._source, self._images = source, source.images
        self._views = [self._kept(map(source.plain, self._batches(count)), count)]
        self._val = self._kept(map(source.validation, self._batches(len(self._images.val))), len(self._images.val))

    def add_view(self, flip: bool) -> None:
        count = len(self._views[0])
        views = (self._source.training(indices, View(flip=flip)) for indices in self._batches(count))
        self._views.append(self._kept(views, count))

    def training(self, indices: np.ndarray, view: View) -> Tensor:
        return self._load(np.stack([self._views[(index + view.epoch) % len(self._views)][index] for index in indices]))

    def plain(self, indices: np.ndarray) -> Tensor:
        return self._load(self._views[0][indices])

    def validation(self, indices: np.ndarray, scale: float = 1.0) -> Tensor:
        return self._load(self._val[indices])

    def _batches(self, count: int) -> Iterator[np.ndarray]:
        parts = batches(np.arange(count), self._images.device)
        return track(parts, "caching features", len(parts))

    def _kept(self, outputs: Iterator[Tensor], count: int) -> np.ndarray:
        """Half precision, channels last."""
        stored, done = None, 0
        for output in outputs:
            if stored is None:
                stored = scratch_array((count, *output.shape[2:], output.shape[1]), np.float16)
            stored[done : (done := done + len(output))] = output.movedim(1, -1).clamp(-6e4, 6e4).half().cpu().numpy()
        assert stored is not None
        return stored

    def _load(self, features: np.ndarray) -> Tensor:
        return torch.from_numpy(features).to(self._images.device).float().movedim(-1, 1)
