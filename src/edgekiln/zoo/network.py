"""A network as training and export see it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True, kw_only=True)
class Margin:
    """A squared hinge loss: a present label's logit is to reach `width`, and an absent one's to stay under minus it."""

    width: float
    absent_weight: float

    def loss(self, logits: Tensor, expected: Tensor) -> Tensor:
        short, over = (self.width - logits).relu().square(), (self.width + logits).relu().square()
        return (expected * short + self.absent_weight * (1 - expected) * over).sum(1)


@dataclass(frozen=True)
class Auxiliary:
    """A classifier on an inner layer. It trains along, and is then dropped."""

    layer: str
    head: nn.Module
    counted: bool = False
    """In the published number of parameters."""


@dataclass(frozen=True)
class Member:
    """Of an ensemble, which takes its classifier's place."""

    network: "Network"
    classifier: nn.Module


@dataclass(kw_only=True)
class Network:
    module: nn.Module
    """Normalised float images (batch, 3, height, width) to logits; or a System."""
    classifier: str
    """The name of the last layer, a Linear or a 1x1 Conv2d, with one output per label. A family may leave it empty."""
    side: int = 224
    """The input size that it was designed for."""
    fixed_size: bool = False
    """Whether, once built, it takes one size only."""
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD
    origin: str | None = None
    """Where the starting weights came from; None for a random start."""
    licence: str | None = None
    margin: Margin | None = None
    """What it trains on, in place of the task's cross-entropy."""
    auxiliaries: list[Auxiliary] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)

    def start_from(self, origin: str, licence: str | None = None) -> None:
        for network in self, *(member.network for member in self.members):
            network.origin, network.licence = origin, licence

    def normalise(self, pixels: Tensor) -> Tensor:
        """Float pixels from 0 to 255, (batch, 3, height, width), as `module` takes them."""
        mean, std = self._levels(pixels)
        return (pixels - mean) / std

    def pixels_of(self, normalised: Tensor) -> Tensor:
        mean, std = self._levels(normalised)
        return normalised * std + mean

    def _levels(self, like: Tensor) -> list[Tensor]:
        return [255 * like.new_tensor(values).view(1, 3, 1, 1) for values in (self.mean, self.std)]


class Planes(nn.Module):
    """Pixels (batch, height, width, 3) from 0 to 255, as a network takes them."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(network.mean).view(1, 3, 1, 1))
        self.scale = nn.Buffer(1 / (255 * torch.tensor(network.std).view(1, 3, 1, 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        # The cast comes first: TensorRT allows nothing else on uint8.
        # Traced with channels-last strides, global pooling would export as index arithmetic.
        return (pixels.float().permute(0, 3, 1, 2).contiguous() - self.mean) * self.scale


def in_fp32(tensor: Tensor) -> AbstractContextManager[object]:
    return nullcontext() if tensor.is_meta else torch.autocast(tensor.device.type, enabled=False)


def readout(labels: int, offset: float = 0.0) -> nn.Linear:
    """The classifier of a network that ends in no linear layer. It passes its input on until it is calibrated."""
    layer = nn.Linear(labels, labels).requires_grad_(False)
    layer.weight.copy_(torch.eye(labels))
    layer.bias.fill_(offset)
    return layer
