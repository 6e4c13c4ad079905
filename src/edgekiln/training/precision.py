"""BF16 arithmetic, where a short probe shows that it is faster."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

LEAST_GAIN = 1.15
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


def bf16_pays(module: nn.Module, batch: Tensor, backward: bool) -> bool:
    if not has_bf16(batch.device) or not batch.is_cpu:
        return has_bf16(batch.device)
    module = copy.deepcopy(module).train(backward)

    def seconds(bf16: bool) -> float:
        started = time.perf_counter()
        with mixed(batch.device, bf16), torch.set_grad_enabled(backward):
            result = module(batch)
        if backward:
            result.sum().backward()
        return time.perf_counter() - started

    with depthwise_in_fp32(module), torch.random.fork_rng(devices=[]):
        rounds = [(seconds(False), seconds(True)) for _ in range(3)]
    fp32, bf16 = map(min, zip(*rounds, strict=True))
    return fp32 > LEAST_GAIN * bf16
