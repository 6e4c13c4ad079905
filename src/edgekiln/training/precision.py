"""16-bit arithmetic, where a short probe shows that it is faster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

Precision = Literal["fp32", "bf16", "fp16"]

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


def quickest_type(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if has_bf16(device) else torch.float32


def mixed(device: torch.device, precision: Precision) -> torch.autocast:
    return torch.autocast(device.type, torch.float16 if precision == "fp16" else torch.bfloat16, precision != "fp32")


def is_gain(before: float, after: float) -> bool:
    return before > LEAST_GAIN * after + LEAST_SECONDS


def choose_precision(
    wanted: Precision | Literal["auto"], device: torch.device, seconds: Callable[[Precision], float]
) -> Precision:
    """`seconds(precision)` times the work in question."""
    if wanted != "auto":
        return wanted
    if device.type == "cuda":
        has_tensor_cores = torch.cuda.get_device_capability(device) >= (7, 0)
        return "bf16" if has_bf16(device) else "fp16" if has_tensor_cores else "fp32"
    return "bf16" if has_bf16(device) and is_gain(seconds("fp32"), seconds("bf16")) else "fp32"
