"""ShuffleNet v2 without its shuffles.

A shuffle is a fixed permutation, so it can move into the weights. Within a stage, every channel is written by one
branch and read by one later unit, or by what follows the stage. So each branch writes its channels in the order of
their readers, and each reader joins the pieces meant for it. A channel that only passes through a unit is not copied.
"""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.shufflenetv2 import InvertedResidual, ShuffleNetV2

# ONNX Runtime's fast depthwise kernels need a multiple of this. Padding the pieces as well costs more than it saves.
INNER_WIDTH_MULTIPLE = 16

Order = list[int | None]
"""For each channel of a rewritten tensor, the original channel; None for padding, whose weights are zero."""


def _padded(channels: int) -> Order:
    return [*range(channels), *[None] * (-channels % INNER_WIDTH_MULTIPLE)]


def _take(weights: Tensor, order: Order, axis: int) -> Tensor:
    with_zeros = torch.cat([weights, torch.zeros_like(weights.narrow(axis, 0, 1))], axis)
    return with_zeros.index_select(axis, torch.tensor([weights.shape[axis] if at is None else at for at in order]))


def _rewire(layers: nn.Sequential, reads: Order, writes: Order) -> nn.Sequential:
    """The same layers, with batch norms folded, reading and writing their channels in the given orders."""
    last = max(index for index, layer in enumerate(layers) if isinstance(layer, nn.Conv2d))
    rewired = nn.Sequential()
    for index, layer in enumerate(layers):
        if isinstance(layer, nn.BatchNorm2d):
            continue
        if isinstance(layer, nn.Conv2d):
            layer = fuse_conv_bn_eval(layer, cast(nn.BatchNorm2d, layers[index + 1]))
            weight: Tensor = layer.weight
            assert layer.bias is not None
            if layer.groups > 1:
                layer.groups = len(reads)
            else:
                weight = _take(weight, reads, 1)
                reads = writes if index == last else _padded(layer.out_channels)
            layer.weight, layer.bias = nn.Parameter(_take(weight, reads, 0)), nn.Parameter(_take(layer.bias, reads, 0))
        rewired.append(layer)
    return rewired


def _trace_channels(units: int, width: int) -> list[list[tuple[int, int]]]:
    """What each later unit reads, then what leaves the stage, as (branch, channel). The first unit has two branches."""
    passing = [(0, channel) for channel in range(width)]
    readers = []
    for branch in range(1, units + 1):
        shuffled = [source for channel in range(width) for source in (passing[channel], (branch, channel))]
        passing = shuffled[:width]
        readers.append(shuffled if branch == units else shuffled[width:])
    return readers


class FoldedStage(nn.Module):
    def __init__(self, stage: Sequence[InvertedResidual], reads: Order) -> None:
        super().__init__()
        branches = [stage[0].branch1, *(unit.branch2 for unit in stage)]
        readers = _trace_channels(len(stage), cast(nn.Conv2d, stage[0].branch2[0]).out_channels)
        inputs: list[Order] = [[] for _ in readers]
        self.pieces: list[dict[int, int]] = []
        """For each branch, how many channels it writes for each of its readers."""
        self.branches = nn.ModuleList()
        for branch, layers in enumerate(branches):
            writes: Order = []
            self.pieces.append({})
            for reader, sources in enumerate(readers):
                if places := [place for place, (writer, _) in enumerate(sources) if writer == branch]:
                    writes += [sources[place][1] for place in places]
                    inputs[reader] += places
                    self.pieces[branch][reader] = len(places)
            self.branches.append(_rewire(layers, reads if branch < 2 else inputs[branch - 2], writes))
        self.writes = inputs[-1]

    def forward(self, features: Tensor) -> Tensor:
        waiting: list[list[Tensor]] = [[] for _ in self.pieces[1:]]
        for branch, (layers, pieces) in enumerate(zip(self.branches, self.pieces, strict=True)):
            written = layers(features if branch < 2 else torch.cat(waiting[branch - 2], 1))
            parts = written.split(list(pieces.values()), 1) if len(pieces) > 1 else [written]
            for reader, part in zip(pieces, parts, strict=True):
                waiting[reader].append(part)
        return torch.cat(waiting[-1], 1)


def fold_shuffles(network: ShuffleNetV2) -> nn.Module:
    """A network that computes what `network` does in eval mode. It shares the stem and the classifier with it."""
    order: Order = list(range(network.conv1[0].out_channels))
    layers: list[nn.Module] = [network.conv1, network.maxpool]
    for stage in network.stage2, network.stage3, network.stage4:
        folded = FoldedStage(stage, order)
        layers.append(folded)
        order = folded.writes
    head = _rewire(network.conv5, order, list(range(network.conv5[0].out_channels)))
    return nn.Sequential(*layers, head, nn.AdaptiveAvgPool2d(1), nn.Flatten(), network.fc)
