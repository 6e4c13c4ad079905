"""A user's own module. Its code travels in the plan, so every stage builds the network that was trained."""

import sys
from types import ModuleType

import torch
from torch import Tensor, nn

from edgekiln.errors import SettingsError, one_line
from edgekiln.zoo import Order
from edgekiln.zoo.network import Network

SIDE, SMALL_SIDE = 224, 96


def _constructed(order: Order) -> nn.Module:
    file, _, name = order.architecture.partition(":")
    code = sys.modules[f"edgekiln_own_{file[:-3]}"] = ModuleType(f"edgekiln_own_{file[:-3]}")
    try:
        exec(compile(order.sources[file], file, "exec"), vars(code))
        module = getattr(code, name)(order.labels, **order.design.arguments)
    except Exception as error:  # The user's code can fail in any way.
        raise SettingsError(
            f"{order.architecture}: {type(error).__name__}: {one_line(error)}. "
            "It is called with the number of labels, and the recipe's `arguments`."
        ) from error
    if not isinstance(module, nn.Module):
        raise SettingsError(f"{order.architecture}: gives a {type(module).__name__}. Name a torch.nn.Module.")
    return module


@torch.no_grad()
def _last_layer(module: nn.Module, size: tuple[int, int], labels: int) -> str:
    """The Linear whose output the network returns, if there is one."""
    outputs: dict[str, Tensor] = {}
    hooks = [
        layer.register_forward_hook(lambda _, inputs, output, name=name: outputs.update({name: output}))
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Linear)
    ]
    try:
        logits = module.eval()(torch.zeros(2, 3, *size))
    finally:
        for hook in hooks:
            hook.remove()
    if getattr(logits, "shape", None) != (2, labels):
        raise ValueError(f"it returns {getattr(logits, 'shape', type(logits).__name__)}, not (batch, {labels}) logits")
    return next((name for name, output in outputs.items() if output is logits), "")


def build(order: Order) -> Network:
    module, size = _constructed(order), order.size or (SIDE, SIDE)
    try:
        classifier = _last_layer(module, size, order.labels)
    except Exception as error:
        raise SettingsError(
            f"{order.architecture}, on {size[0]} x {size[1]} px: {one_line(error)}. Mend it, or set input_size."
        ) from error
    try:
        fixed = False
        _last_layer(module, (SMALL_SIDE, SMALL_SIDE), order.labels)
    except Exception:
        fixed = True
    return Network(module=module, classifier=classifier, side=size[0], fixed_size=fixed)
