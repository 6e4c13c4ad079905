"""Adversarial examples: FGSM (Goodfellow et al., 2014) and PGD (Madry et al., 2017)."""

from collections.abc import Callable

import torch
from torch import Tensor


def attacked(loss: Callable[[Tensor], Tensor], pixels: Tensor, epsilon: float, steps: int) -> Tensor:
    """Float pixels from 0 to 255, each moved by at most `epsilon` so as to raise the loss. One step is FGSM."""
    low, high = (pixels - epsilon).clamp(min=0), (pixels + epsilon).clamp(max=255)
    if steps > 1:
        pixels = (pixels + torch.empty_like(pixels).uniform_(-epsilon, epsilon)).clamp(low, high)
    for _ in range(steps):
        pixels = pixels.detach().requires_grad_()
        (slope,) = torch.autograd.grad(loss(pixels).sum(), pixels)
        pixels = (pixels.detach() + min(1, 2.5 / steps) * epsilon * slope.sign()).clamp(low, high)
    return pixels
