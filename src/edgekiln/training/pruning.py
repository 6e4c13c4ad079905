"""Takes the least important channels, or single weights, out of a trained network."""

import torch
from torch import Tensor, nn

from edgekiln.errors import TrainingError
from edgekiln.training.optimizer import hidden_weights
from edgekiln.zoo.network import Network

CHANNEL_BLOCK = 8
"""Kernels work on this many channels at once, so fewer would be no faster."""


def prune_channels(network: Network, share: float, example: Tensor) -> None:
    try:
        _prune_groups(network, share, example)
        network.module(example)
    except Exception as error:  # Tracing fails in any way on code that shuffles or counts its channels.
        name = type(network.module).__name__
        raise TrainingError(f"{name}'s channels cannot be pruned. Choose a narrower variant of it instead.") from error


def _prune_groups(network: Network, share: float, example: Tensor) -> None:
    """By the size of their weights. Channels that are split or reshaped stay: the code around them counts on them."""
    import torch_pruning
    from torch_pruning.ops import OPTYPE

    module = network.module.eval().requires_grad_(True)
    graph = torch_pruning.DependencyGraph().build_dependency(module, example_inputs=example, verbose=False)
    importance = torch_pruning.importance.GroupMagnitudeImportance()
    classifier = module.get_submodule(network.classifier)
    for group in list(graph.get_all_groups(ignored_layers=[classifier], root_module_types=[nn.Conv2d])):
        targets = [dependency.target for dependency, _ in group]
        if any(node.type in (OPTYPE.SPLIT, OPTYPE.RESHAPE) or _is_grouped(node.module) for node in targets):
            continue
        root, remove = group[0].dep.target.module, group[0].dep.handler
        # Earlier cuts have moved the channels of a concatenation, so the group is found again.
        scores = importance(graph.get_pruning_group(root, remove, list(range(root.out_channels))))
        keep = max(1, round(len(scores) * (1 - share) / CHANNEL_BLOCK)) * CHANNEL_BLOCK
        if keep < len(scores):
            graph.get_pruning_group(root, remove, sorted(scores.argsort()[:-keep].tolist())).prune()


def _is_grouped(layer: object) -> bool:
    return isinstance(layer, nn.Conv2d) and layer.groups not in (1, layer.in_channels)


@torch.no_grad()
def prune_weights(network: Network, share: float) -> None:
    """The smallest of each hidden layer but the first become zero, which the optimiser then leaves them at."""
    module = network.module.requires_grad_(True)
    for weight in hidden_weights(module, [module.get_submodule(network.classifier)])[1:]:
        sizes = weight.abs().flatten(1)
        # Within each output, since a batch norm may give a small one a large say.
        smallest = sizes.argsort(1)[:, : int(share * sizes.shape[1])]
        weight.mul_(torch.ones_like(sizes).scatter_(1, smallest, 0).view(weight.shape))
