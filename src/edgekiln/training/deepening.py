"""Starts a deep network from a shallow one of its family, as VGG did."""

from contextlib import ExitStack

import torch
from torch import Tensor, nn

from edgekiln.errors import TrainingError


@torch.no_grad()
def _layers(module: nn.Module, example: Tensor) -> list[tuple[object, nn.Module]]:
    """Those with weights, as they run, each with what makes another its like."""
    called: list[tuple[object, nn.Module]] = []

    def keep(layer: nn.Module, _: object, output: Tensor) -> None:
        called.append(((type(layer), next(layer.parameters()).shape, output.shape), layer))

    with ExitStack() as hooks:
        for layer in module.modules():
            if any(True for _ in layer.parameters(recurse=False)) and not any(layer.children()):
                hooks.enter_context(layer.register_forward_hook(keep))
        module.eval()(example)
    return called


def copy_shallow(shallow: nn.Module, deep: nn.Module, example: Tensor) -> None:
    """Each layer goes to the next one of its kind, shape and resolution. The layers between stay as they are."""
    waiting = iter(_layers(deep, example))
    for number, (kind, layer) in enumerate(_layers(shallow.cpu(), example)):
        if (twin := next((other for like, other in waiting if like == kind), None)) is None:
            raise TrainingError(
                f"shallow: its layer {number + 1}, a {type(layer).__name__}, has no like in the deep network. "
                "Name a shallower one of the same family, such as vgg11 for vgg16."
            )
        twin.load_state_dict(layer.state_dict())
