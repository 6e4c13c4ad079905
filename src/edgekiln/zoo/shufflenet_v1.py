"""ShuffleNet v1 (Zhang et al., 2017)."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torchvision.models.shufflenetv2 import channel_shuffle
from torchvision.ops import Conv2dNormActivation

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network

STEM = 24
UNITS = (4, 8, 4)
FIRST_WIDTH = {1: 144, 2: 200, 3: 240, 4: 272, 8: 384}
"""By the number of groups. Each later stage is twice as wide."""


class Unit(nn.Module):
    """One that widens also halves the map, and joins its input to its output instead of adding it."""

    def __init__(self, inputs: int, outputs: int, groups: int, shuffle: bool) -> None:
        super().__init__()
        widens, inner = inputs != outputs, outputs // 4
        self.shuffled_groups = groups if shuffle else 1
        self.squeeze = Conv2dNormActivation(inputs, inner, 1, groups=1 if inputs == STEM else groups)
        self.depthwise = Conv2dNormActivation(inner, inner, 3, 1 + widens, groups=inner, activation_layer=None)
        self.expand = Conv2dNormActivation(inner, outputs - inputs * widens, 1, groups=groups, activation_layer=None)
        self.pool = nn.AvgPool2d(3, 2, 1) if widens else None
        self.activation = nn.ReLU()

    def forward(self, maps: Tensor) -> Tensor:
        branch = self.squeeze(maps)
        if self.shuffled_groups > 1:
            branch = channel_shuffle(branch, self.shuffled_groups)
        branch = self.expand(self.depthwise(branch))
        return self.activation(torch.cat([self.pool(maps), branch], 1) if self.pool else maps + branch)


def build(order: Order) -> Network:
    groups = int(order.architecture.rpartition("g")[2])
    layers: dict[str, nn.Module] = {"stem": Conv2dNormActivation(3, STEM, 3, 2), "pool": nn.MaxPool2d(3, 2, 1)}
    inputs = STEM
    for stage, units in enumerate(UNITS):
        width = FIRST_WIDTH[groups] << stage
        layers[f"stage{stage + 2}"] = nn.Sequential(
            *(Unit(width if unit else inputs, width, groups, order.design.shuffle) for unit in range(units))
        )
        inputs = width
    layers |= {"mean": nn.AdaptiveAvgPool2d(1), "flatten": nn.Flatten(), "fc": nn.Linear(inputs, order.labels)}
    return Network(module=nn.Sequential(OrderedDict(layers)), classifier="fc")
