"""DCGAN's discriminator (Radford et al., 2016): strided convolutions down to a small map, and one linear layer."""

from collections import OrderedDict
from itertools import pairwise

from torch import nn

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network

NARROWEST, SIDE = 32, 64


def widths_for(size: tuple[int, int]) -> list[int]:
    """Each halves the map."""
    return [NARROWEST << level for level in range(3 + (min(size) > 32) + (min(size) > 96))]


def build(order: Order) -> Network:
    size = order.size or (SIDE, SIDE)
    widths = widths_for(size)
    layers: list[nn.Module] = [nn.Conv2d(3, widths[0], 4, 2, 1), nn.LeakyReLU(0.2)]
    for inputs, outputs in pairwise(widths):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)]
    features = widths[-1] * (size[0] >> len(widths)) * (size[1] >> len(widths))
    module = nn.Sequential(
        OrderedDict(body=nn.Sequential(*layers, nn.Flatten()), last=nn.Linear(features, order.labels))
    )
    return Network(module=module, classifier="last", side=SIDE, fixed_size=True, mean=(0.5,) * 3, std=(0.5,) * 3)
