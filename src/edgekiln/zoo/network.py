"""A network as training and export see it."""

from dataclasses import dataclass

from torch import Tensor, nn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(kw_only=True)
class Network:
    module: nn.Module
    """Normalised float images (batch, 3, height, width) to logits."""
    classifier: str
    """The name of the last layer, a Linear or a 1x1 Conv2d, with one output per label."""
    side: int = 224
    """The input size that it was designed for."""
    fixed_size: bool = False
    """Whether, once built, it takes one size only."""
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD
    origin: str | None = None
    """Where the starting weights came from; None for a random start."""
    licence: str | None = None

    def normalise(self, pixels: Tensor) -> Tensor:
        """Float pixels from 0 to 255, (batch, 3, height, width), as `module` takes them."""
        mean, std = (255 * pixels.new_tensor(values).view(1, 3, 1, 1) for values in (self.mean, self.std))
        return (pixels - mean) / std
