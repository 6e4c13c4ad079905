"""What a phase of training reads: images, or the features that a frozen front makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from edgekiln.data.dataset import scratch_array
from edgekiln.progress import track
from edgekiln.training.augment import Augmentation, augmented, draw_frames, resized
from edgekiln.training.passes import Pass
from edgekiln.zoo.network import Network

RESIDENT_SHARE = 0.4
"""Of a GPU's free memory, that the training images may take."""
EXAMPLES = 4
"""The first validation images, which every member of a team holds for its probes."""


@dataclass(frozen=True, kw_only=True)
class View:
    """How the images are shown in one epoch."""

    epoch: int = 0
    flip: bool = False
    scale: float = 1.0
    """Of the input size. Early epochs learn as much from smaller, cheaper images."""


class Feed(Protocol):
    def training(self, indices: np.ndarray, view: View) -> tuple[Tensor, Tensor]:
        """A random view of each of these training images, and its frame."""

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
    """Only the examples and this member's share are filled in."""
    augmentation: Augmentation
    device: torch.device

    def __post_init__(self) -> None:
        self.resident: Tensor | None = None
        shape = (len(self.rows), *self.store.shape[1:])
        if self.device.type == "cuda" and np.prod(shape) < RESIDENT_SHARE * torch.cuda.mem_get_info(self.device)[0]:
            resident = torch.empty(shape, dtype=torch.uint8, device=self.device)
            for indices in batches(np.arange(len(self.rows)), self.device):
                resident[indices] = self.stored(indices)
            self.resident = resident

    @property
    def size(self) -> tuple[int, int]:
        return self.val.shape[1], self.val.shape[2]

    def training(self, indices: np.ndarray, view: View) -> tuple[Tensor, Tensor]:
        size = self._scaled(view.scale)
        frames = draw_frames(len(indices), size, self.augmentation, view.flip, self.device)
        return self.network.normalise(augmented(self.stored(indices), frames, size, self.augmentation)), frames

    def plain(self, indices: np.ndarray) -> Tensor:
        return self.network.normalise(resized(self.stored(indices), self.size))

    def validation(self, indices: np.ndarray, scale: float = 1.0) -> Tensor:
        return self.network.normalise(resized(self._moved(self.val[indices]), self._scaled(scale)))

    def _scaled(self, scale: float) -> tuple[int, int]:
        height, width = (side if scale == 1 else 16 * max(1, round(side * scale / 16)) for side in self.size)
        return height, width

    def stored(self, indices: np.ndarray) -> Tensor:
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

    def __init__(self, front: Pass, images: Images) -> None:
        self._front, self.images = front, images

    def training(self, indices: np.ndarray, view: View) -> tuple[Tensor, Tensor]:
        views, frames = self.images.training(indices, view)
        return self._front(views), frames

    def plain(self, indices: np.ndarray) -> Tensor:
        return self._front(self.images.plain(indices))

    def validation(self, indices: np.ndarray, scale: float = 1.0) -> Tensor:
        return self._front(self.images.validation(indices, scale))


class Cached:
    """A front's output for each training image as it is, and for a few random views of it."""

    def __init__(self, source: Fronted, count: int) -> None:
        self._source, self._images = source, source.images
        self._views = [self._kept(map(source.plain, self._batches(count)), count)]
        self._frames = torch.eye(2, 3).repeat(1, count, 1, 1)
        self._val = self._kept(map(source.validation, self._batches(len(self._images.val))), len(self._images.val))

    def __len__(self) -> int:
        return len(self._views)

    def add_view(self, flip: bool) -> None:
        frames = torch.empty_like(self._frames[0])

        def draw(indices: np.ndarray) -> Tensor:
            features, frames[indices] = self._source.training(indices, View(flip=flip))
            return features

        self._views.append(self._kept(map(draw, self._batches(len(frames))), len(frames)))
        self._frames = torch.cat([self._frames, frames[None]])

    def training(self, indices: np.ndarray, view: View) -> tuple[Tensor, Tensor]:
        turns = (indices + view.epoch) % len(self._views)
        features = np.stack([self._views[turn][index] for turn, index in zip(turns, indices, strict=True)])
        return self._load(features), self._frames[turns, indices]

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
