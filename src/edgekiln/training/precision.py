"""BF16 arithmetic, where a short probe shows that it is faster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

LEAST_GAIN, LEAST_SECONDS = 1.15, 0.005
"""Well above timing noise, so that one machine makes the same choice each time."""


def is_depthwise(layer: nn.Module) -> bool:
    return isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1


@contextmanager
def depthwise_in_fp32(module: nn.Module) -> Iterator[None]:
    """On the processor, BF16 has no fast kernel for these layers' gradients: they take up to 70 times as long."""

    def forward(layer: nn.Conv2d, images: Tensor) -> Tensor:
        slow = torch.is_grad_enabled() and (layer.weight.requires_grad or layer.stride != (1, 1))
        if not (slow and images.is_cpu and images.dtype == torch.bfloat16):
            return type(layer).forward(layer, images)
        with torch.autocast("cpu", enabled=False):
            return type(layer).forward(layer, images.float()).bfloat16()

    layers = [layer for layer in module.modules() if isinstance(layer, nn.Conv2d) and is_depthwise(layer)]
    for layer in layers:
        vars(layer)["forward"] = partial(forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and any(
        present for name, present in torch.cpu.get_capabilities().items() if "bf16" in name
    )


def mixed(device: torch.device, bf16: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=bf16)


def choose_bf16(precision: str, device: torch.device, seconds: Callable[[bool], float]) -> bool:
    """`seconds(bf16)` times the work in question."""
    if precision != "auto":
        return precision == "bf16"
    return has_bf16(device) and (device.type == "cuda" or seconds(False) > LEAST_GAIN * seconds(True) + LEAST_SECONDS)
