"""SqueezeNet (Iandola et al., 2016), as torchvision defines it, with the paper's bypasses."""

from torch import Tensor, nn
from torchvision.models import get_model
from torchvision.models.squeezenet import Fire

from edgekiln.zoo import Order
from edgekiln.zoo.blocks import swap_layers
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_torchvision


class Bypassed(nn.Module):
    """Its layers keep their names, so that SqueezeNet's weights load."""

    def __init__(self, fire: Fire, bypass: nn.Module) -> None:
        super().__init__()
        for name, layer in fire.named_children():
            self.add_module(name, layer)
        self.bypass = bypass

    def forward(self, maps: Tensor) -> Tensor:
        return Fire.forward(self, maps) + self.bypass(maps)


def _bypassed(fire: Fire, kind: str) -> nn.Module:
    """A simple bypass is a wire, so it needs equal widths. A complex one is a 1x1 convolution."""
    outputs = fire.expand1x1.out_channels + fire.expand3x3.out_channels
    if fire.inplanes == outputs:
        return Bypassed(fire, nn.Identity())
    return Bypassed(fire, nn.Conv2d(fire.inplanes, outputs, 1)) if kind == "complex" else fire


def build(order: Order) -> Network:
    module = get_model(order.architecture, num_classes=order.labels)
    # A ReLU on the class maps can switch a class off for good while it learns.
    module.classifier[2] = nn.Identity()
    network = Network(module=module, classifier="classifier.1")
    if order.pretrained:
        network = load_torchvision(network, order.architecture)
    if order.design.bypass != "none":
        swap_layers(module, (Fire,), lambda fire: _bypassed(fire, order.design.bypass))
    return network
