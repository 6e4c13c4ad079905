"""timm's ResNets without their shortcuts (He et al., 2015), or with gated ones (Srivastava et al., 2015)."""

from typing import Any

from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn

from edgekiln.errors import SettingsError
from edgekiln.zoo import Order
from edgekiln.zoo.blocks import swap_layers

GATE_BIAS = -2.0
"""A highway block starts by mostly carrying its input."""


class PlainBlock(nn.Sequential):
    def __init__(self, block: Any) -> None:
        super().__init__()
        for name, layer in block.named_children():
            if name != "downsample":
                self.add_module(name, layer)
        last: Any = block.bn3 if isinstance(block, Bottleneck) else block.bn2
        if not last.weight.is_meta and not last.weight.any():
            nn.init.ones_(last.weight)  # timm starts it at zero, for the shortcut to carry the signal.


class HighwayBlock(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        *layers, self.activation = PlainBlock(block)
        self.transform, self.carry = nn.Sequential(*layers), block.downsample or nn.Identity()
        width = [layer for layer in layers if isinstance(layer, nn.Conv2d)][-1].out_channels
        self.gate = nn.Conv2d(width, width, 1)
        assert self.gate.bias is not None
        nn.init.constant_(self.gate.bias, GATE_BIAS)

    def forward(self, maps: Tensor) -> Tensor:
        carried = self.carry(maps)
        return self.activation(carried + self.gate(carried).sigmoid() * (self.transform(maps) - carried))


def change_shortcuts(module: nn.Module, order: Order) -> None:
    block = {"none": PlainBlock, "highway": HighwayBlock}[order.design.shortcut]
    if not swap_layers(module, (BasicBlock, Bottleneck), block):
        raise SettingsError(f"{order.architecture} is not a ResNet. Remove `shortcut` from its recipe.")
