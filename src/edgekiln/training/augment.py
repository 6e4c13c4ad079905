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


PHOTOS = Augmentation(area=(0.35, 1.0), degrees=10, light=0.2)
# A tiny picture is already cut tightly around its subject.
THUMBNAILS = Augmentation(area=(0.8, 1.25), shift=0.06, degrees=12, light=0.1)


def resized(pixels: Tensor, size: tuple[int, int]) -> Tensor:
    """uint8 (batch, height, width, 3) to float (batch, 3, *size), channels last."""
    images = pixels.permute(0, 3, 1, 2)
    if images.shape[2:] != size:
        # Only the processor resizes uint8, and does so several times faster than float.
        images = images if images.is_cpu else images.float()
        images = functional.interpolate(images, size, mode="bilinear", antialias=True)
    return images.float()


def augmented(pixels: Tensor, size: tuple[int, int], how: Augmentation, flip: bool) -> Tensor:
    """Like `resized`, with a random view of each image."""

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(len(pixels), device=pixels.device).uniform_(low, high)

    area, stretch = uniform(*how.area), uniform(-0.2, 0.2).exp()
    widest = max(1.0, how.area[1])
    width, height = (area * stretch).sqrt().clamp(max=widest), (area / stretch).sqrt().clamp(max=widest)
    x, y = (uniform(-1, 1) * ((1 - extent).abs() + 2 * how.shift) for extent in (width, height))
    if flip:
        width = width * uniform(-1, 1).sign()
    angle = uniform(-1, 1) * math.radians(how.degrees)
    cos, sin, aspect = angle.cos(), angle.sin(), size[1] / size[0]
    theta = torch.stack([width * cos, -height * sin / aspect, x, width * sin * aspect, height * cos, y], 1)

    # Sampling does not filter, so first shrink to about the scale of the views.
    source = min(pixels.shape[1], round(size[0] * 1.25)), min(pixels.shape[2], round(size[1] * 1.25))
    grid = functional.affine_grid(theta.view(-1, 2, 3), [len(pixels), 3, *size], align_corners=False)
    images = functional.grid_sample(resized(pixels, source), grid, padding_mode="reflection", align_corners=False)
    if how.light:
        gain = uniform(1 - how.light, 1 + how.light).view(-1, 1, 1, 1)
        offset = uniform(-how.light, how.light).view(-1, 1, 1, 1) * 64
        images = images.mul_(gain).add_(offset).clamp_(0, 255)
    return images.contiguous(memory_format=torch.channels_last)


def blended(batch: Tensor, mixup: float, cutmix: float, random: np.random.Generator) -> tuple[Tensor, float]:
    """Mixup or CutMix with each image's neighbour in the batch, and the neighbour's share. Feature maps blend too."""
    cut = cutmix > 0 and batch.ndim == 4 and (not mixup or random.random() < 0.5)
    strength = cutmix if cut else mixup or cutmix
    share = float(random.beta(strength, strength))
    if not cut:
        return batch.lerp(batch.roll(1, 0), share), share
    height, width = (round(side * math.sqrt(share)) for side in batch.shape[2:])
    top, left = random.integers(0, [batch.shape[2] - height + 1, batch.shape[3] - width + 1])
    box = (..., slice(top, top + height), slice(left, left + width))
    batch[box] = batch[box].roll(1, 0)
    return batch, height * width / (batch.shape[2] * batch.shape[3])
