"""What helps a network to learn from a random start, and leaves the published architecture as it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from edgekiln.training.precision import is_depthwise
from edgekiln.zoo.network import Network

NORMS = (nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm, nn.RMSNorm)


class _Normed(nn.Sequential):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm = nn.BatchNorm2d(convolution.out_channels, device=convolution.weight.device)


def add_norms(network: Network) -> None:
    """From a random start, SqueezeNet and VGG barely learn without them. They fold away afterwards."""
    if any(isinstance(layer, NORMS) for layer in network.module.modules()):
        return
    for name, layer in list(network.module.named_modules()):
        if isinstance(layer, nn.Conv2d) and layer.bias is not None and name != network.classifier:
            network.module.set_submodule(name, _Normed(layer))


@torch.no_grad()
def start_near_identity(network: Network) -> None:
    """Each hidden convolution begins by mostly passing its input on, so a deep network learns like a shallow one."""
    layers = [layer for name, layer in network.module.named_modules() if name != network.classifier]
    for layer in [layer for layer in layers if isinstance(layer, nn.Conv2d) and layer.in_channels > 3]:
        weight, outputs = layer.weight, torch.arange(layer.out_channels)
        identity = torch.zeros_like(weight)
        if is_depthwise(layer) and layer.stride != (1, 1):
            identity += 1  # An average, since picking one pixel would alias.
        else:
            identity[outputs, outputs % weight.shape[1], weight.shape[2] // 2, weight.shape[3] // 2] = 1
        start = identity / identity.norm() * weight.norm() + weight / 2
        weight.copy_(start / start.norm().clamp(min=1e-20) * weight.norm())


@contextmanager
def scaffolded(network: Network, lend: Callable[[nn.Module], None] | None = None) -> Iterator[None]:
    """`lend` puts another network's layers into it."""
    if network.origin is None:
        start_near_identity(network)
        if lend:
            lend(network.module)
        add_norms(network)
    yield
    for name, layer in list(network.module.eval().named_modules()):
        if isinstance(layer, _Normed):
            network.module.set_submodule(name, fuse_conv_bn_eval(layer.convolution, layer.norm))
