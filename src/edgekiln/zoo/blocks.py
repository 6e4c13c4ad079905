"""The building blocks that a recipe can swap in any network."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from timm import layers
from torch import Tensor, nn

from edgekiln.errors import SettingsError
from edgekiln.zoo import Order
from edgekiln.zoo.network import Margin, Network

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "swish": nn.SiLU}
# Sigmoids are left alone: inside a network they are gates.
_HIDDEN = (nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.SiLU, nn.Hardswish, nn.GELU, nn.Tanh, layers.GELU)
SVM = Margin(width=1, absent_weight=1)


class L2Pool(nn.Module):
    """The root mean square of each window. PyTorch's LPPool2d cannot pad."""

    def __init__(self, mean: nn.AvgPool2d) -> None:
        super().__init__()
        self.mean = mean

    def forward(self, maps: Tensor) -> Tensor:
        return torch.sqrt(self.mean(maps * maps) + 1e-6)


def _pool(kind: str, old: Any) -> nn.Module:
    window = old.kernel_size, old.stride, old.padding
    if kind == "max":
        return nn.MaxPool2d(*window, ceil_mode=old.ceil_mode)
    mean = nn.AvgPool2d(*window, ceil_mode=old.ceil_mode, count_include_pad=False)
    return mean if kind == "average" else L2Pool(mean)


def swap_layers(module: nn.Module, kinds: tuple[type, ...], make: Callable[[Any], nn.Module]) -> bool:
    """Whether there was any."""
    found = [(name, one) for name, one in module.named_modules(remove_duplicate=False) if isinstance(one, kinds)]
    for name, layer in found:
        module.set_submodule(name, make(layer))
    return bool(found)


def with_blocks(network: Network, order: Order) -> Network:
    design, module = order.design, network.module
    swaps: dict[str, tuple[tuple[type, ...], Callable[[Any], nn.Module]]] = {
        "activation": (_HIDDEN, lambda _: ACTIVATIONS[str(design.activation)]()),
        "pooling": ((nn.MaxPool2d, nn.AvgPool2d), lambda old: _pool(str(design.pooling), old)),
    }
    for key, (kinds, make) in swaps.items():
        if getattr(design, key) and not swap_layers(module, kinds, make):
            raise SettingsError(f"{order.architecture} has no {key} layer to replace. Remove `{key}` from its recipe.")
    if design.dropout is not None and not swap_layers(module, (nn.Dropout,), lambda _: nn.Dropout(design.dropout or 0)):
        classifier = module.get_submodule(network.classifier)
        module.set_submodule(network.classifier, nn.Sequential(nn.Dropout(design.dropout), classifier))
        network = replace(network, classifier=f"{network.classifier}.1")
    return replace(network, margin={None: network.margin, "softmax": None, "svm": SVM}[design.head])
