"""Each recipe's size, counted on a network without memory."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import TypedDict

import torch
from torch.utils.flop_counter import FlopCounterMode

from edgekiln import zoo
from edgekiln.settings.design import Design
from edgekiln.settings.schema import Recipe
from edgekiln.zoo.network import Network
from edgekiln.zoo.systems.system import System

SYSTEM_LABELS = 20
"""As in Pascal VOC."""


class Figures(TypedDict):
    params: int
    macs: int
    input_size: tuple[int, int]


@torch.no_grad()
def count_macs(network: Network, size: tuple[int, int]) -> int:
    """The multiply-accumulates of its convolutions and matrix products, for one image."""
    module = network.module.eval()
    device = next(module.parameters()).device
    with FlopCounterMode(display=False) as counter:
        module(module.example(1) if isinstance(module, System) else torch.zeros(1, 3, *size, device=device))
    return counter.get_total_flops() // 2


def paper_figures(recipe: Recipe, sources: Mapping[str, str]) -> Figures:
    """At the paper's input size and number of classes. A user's own module has only the recipe's size."""
    size, labels = recipe.input_size if sources else None, zoo.family_of(recipe.architecture).paper_labels
    labels = SYSTEM_LABELS if recipe.system else labels
    with nullcontext() if sources or recipe.system else torch.device("meta"):
        network = zoo.build(recipe.architecture, labels, False, size, Design.of(dict(recipe)), sources)
    size = size or (network.side, network.side)
    parts = [network.module, *(auxiliary.head for auxiliary in network.auxiliaries if auxiliary.counted)]
    params = sum(value.numel() for part in parts for value in part.parameters() if value.requires_grad or recipe.system)
    return Figures(params=params, macs=count_macs(network, size), input_size=size)
