"""Batch normalisation for networks designed without it. It folds away, leaving the published architecture."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from edgekiln.zoo.network import Network

NORMS = (nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm, nn.RMSNorm)


class _Normed(nn.Sequential):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution
        self.norm = nn.BatchNorm2d(convolution.out_channels, device=convolution.weight.device)


def add_norms(network: Network) -> None:
    """From a random start, SqueezeNet and VGG barely learn without them."""
    if any(isinstance(layer, NORMS) for layer in network.module.modules()):
        return
    for name, layer in list(network.module.named_modules()):
        if isinstance(layer, nn.Conv2d) and layer.bias is not None and name != network.classifier:
            network.module.set_submodule(name, _Normed(layer))


@contextmanager
def scaffolded(network: Network) -> Iterator[None]:
    if network.origin is None:
        add_norms(network)
    yield
    for name, layer in list(network.module.eval().named_modules()):
        if isinstance(layer, _Normed):
            network.module.set_submodule(name, fuse_conv_bn_eval(layer.convolution, layer.norm))
