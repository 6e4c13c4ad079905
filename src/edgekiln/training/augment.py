"""Random views of a whole batch at once, on the training device."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    area: tuple[float, float]
    """The least and the most of the picture that a view shows."""
    shift: float = 0.0
    """How far a view may leave the picture, as a share of its side."""
    degrees: float = 0.0
    light: float = 0.0
    """The most that brightness and contrast change."""
    stretch: float = 0.2
    """The most that the log of a view's aspect differs from the picture's."""
    padding: str = "reflection"
    """What a view shows beyond the picture, as `grid_sample` names it."""
    by_scale: bool = False
    """Whether the picture's scale is what is drawn evenly, not the view's area."""
    colour_axes: Tensor | None = None
    """(3, 3). Each row, times a normal draw, is added to all of a view's pixels."""


PHOTOS = Augmentation(area=(0.35, 1.0), light=0.2)
PHOTOS_FROM_SCRATCH = Augmentation(area=(0.25, 1.0), degrees=15, light=0.2)
# A tiny picture is already cut tightly around its subject.
THUMBNAILS = Augmentation(area=(0.8, 1.25), shift=0.06, degrees=12, light=0.1)
CROPS = {
    "alexnet": Augmentation(area=((224 / 256) ** 2,) * 2, stretch=0),
    "vgg": Augmentation(area=((224 / 512) ** 2, (224 / 256) ** 2), stretch=0, by_scale=True),
    "none": Augmentation(area=(1, 1), stretch=0),
}


def colour_axes(pixels: np.ndarray) -> Tensor:
    """AlexNet's colour noise: the principal axes of these colours, each times its eigenvalue, in levels."""
    variances, axes = np.linalg.eigh(np.cov(pixels.reshape(-1, 3).T / 255))
    return torch.from_numpy(255 * (axes * variances).T).float()


def resized(pixels: Tensor, size: tuple[int, int]) -> Tensor:
    """uint8 (batch, height, width, 3) to float (batch, 3, *size), channels last."""
    images = pixels.permute(0, 3, 1, 2)
    if images.shape[2:] != size:
        # Only the processor resizes uint8, and does so several times faster than float.
        images = images if images.is_cpu else images.float()
        images = functional.interpolate(images, size, mode="bilinear", antialias=True)
    return images.float()


def draw_frames(count: int, size: tuple[int, int], how: Augmentation, flip: bool, device: torch.device) -> Tensor:
    """Where each view lies in its picture: (count, 2, 3), as `affine_grid` takes it."""

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(count, device=device).uniform_(low, high)

    area = uniform(how.area[1] ** -0.5, how.area[0] ** -0.5) ** -2 if how.by_scale else uniform(*how.area)
    stretch = uniform(-how.stretch, how.stretch).exp()
    widest = max(1.0, how.area[1])
    width, height = (area * stretch).sqrt().clamp(max=widest), (area / stretch).sqrt().clamp(max=widest)
    x, y = (uniform(-1, 1) * ((1 - extent).abs() + 2 * how.shift) for extent in (width, height))
    if flip:
        width = width * uniform(-1, 1).sign()
    angle = uniform(-1, 1) * math.radians(how.degrees)
    cos, sin, aspect = angle.cos(), angle.sin(), size[1] / size[0]
    return torch.stack([width * cos, -height * sin / aspect, x, width * sin * aspect, height * cos, y], 1).view(
        -1, 2, 3
    )


def framed(maps: Tensor, frames: Tensor, size: tuple[int, int], padding: str = "reflection") -> Tensor:
    grid = functional.affine_grid(frames, [len(maps), 1, *size], align_corners=False)
    return functional.grid_sample(maps, grid, padding_mode=padding, align_corners=False)


def _cropped(pixels: Tensor, frames: Tensor, size: tuple[int, int]) -> Tensor:
    """`framed` for upright frames inside the picture. On the processor it is several times as fast."""
    views = torch.empty(len(pixels), *size, 3).permute(0, 3, 1, 2)
    half = torch.tensor([pixels.shape[2], pixels.shape[1]]) / 2
    centres, extents = frames[:, :, 2] + 1, frames.diagonal(dim1=1, dim2=2)
    boxes = torch.cat([(centres - extents.abs()) * half, (centres + extents.abs()) * half], 1).round().int().tolist()
    for row, (left, top, right, bottom) in enumerate(boxes):
        crop = pixels[row : row + 1, top : max(bottom, top + 1), left : max(right, left + 1)]
        views[row : row + 1] = resized(crop.flip(2) if extents[row, 0] < 0 else crop.contiguous(), size)
    return views


def augmented(pixels: Tensor, frames: Tensor, size: tuple[int, int], how: Augmentation) -> Tensor:
    """Like `resized`, with each image seen through its frame, in a random light."""
    if pixels.is_cpu and not (how.degrees or how.shift or how.area[1] > 1):
        images = _cropped(pixels, frames, size)
    else:
        # Sampling does not filter, so first shrink to about the scale of the views.
        source = min(pixels.shape[1], round(size[0] * 1.25)), min(pixels.shape[2], round(size[1] * 1.25))
        images = framed(resized(pixels, source), frames, size, how.padding)
    if how.light:
        gain, offset = torch.empty(2, len(pixels), 1, 1, 1, device=pixels.device).uniform_(-how.light, how.light)
        images = images.mul_(1 + gain).add_(64 * offset).clamp_(0, 255)
    if how.colour_axes is not None:
        tint = torch.randn(len(pixels), 3, device=pixels.device) @ how.colour_axes.to(pixels.device)
        images = images.add_(tint[..., None, None]).clamp_(0, 255)
    return images.contiguous(memory_format=torch.channels_last)


@dataclass(frozen=True)
class Blend:
    """Mixup, or CutMix if there is a box, of each image with its neighbour in the batch."""

    share: float
    box: tuple[float, float, float, float] | None = None
    """Top, left, bottom and right, as shares."""

    def rows(self, rows: Tensor) -> Tensor:
        return rows.lerp(rows.roll(1, 0), self.share)

    def maps(self, maps: Tensor) -> Tensor:
        if self.box is None:
            return self.rows(maps)
        top, left, bottom, right = (round(edge * side) for edge, side in zip(self.box, maps.shape[2:] * 2, strict=True))
        maps[..., top:bottom, left:right] = maps[..., top:bottom, left:right].roll(1, 0)
        return maps


def draw_blend(mixup: float, cutmix: float, batch: Tensor, random: np.random.Generator) -> Blend | None:
    """`batch` may hold feature maps."""
    if not (mixup or cutmix):
        return None
    cut = cutmix > 0 and batch.ndim == 4 and (not mixup or random.random() < 0.5)
    strength = cutmix if cut else mixup or cutmix
    share = float(random.beta(strength, strength))
    if not cut:
        return Blend(share)
    sides = np.array(batch.shape[2:])
    extent = (sides * math.sqrt(share)).round().astype(int)
    corner = random.integers(0, sides - extent + 1)
    top, left, bottom, right = (np.stack([corner, corner + extent]) / sides).ravel().tolist()
    return Blend(float(extent.prod() / sides.prod()), (top, left, bottom, right))
