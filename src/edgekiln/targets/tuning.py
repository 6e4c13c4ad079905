"""Quantization-aware fine-tuning: the INT8 graph itself learns to give the FP32 graph's answers.

It works on the graph as it ships, so it serves every target, and a network that was trained elsewhere.
"""

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from edgekiln.progress import track
from edgekiln.targets.in_torch import TorchGraph
from edgekiln.targets.int8 import LAYERS

BATCH = 16
PIXEL_BUDGET = 1600 * 224 * 224
LEAST_STEPS, MOST_STEPS = 100, 300
RATE = 0.008
"""Of one INT8 step. Other weights take a thirtieth of their usual size for a step."""


def _answers(graph: TorchGraph) -> list[str]:
    """The logits say too little to learn from, so also what the classifier is given."""
    return [graph.logits, _layers(graph.model)[-1].input[0]]


def _layers(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    return [node for node in model.graph.node if node.op_type in LAYERS]


def _remainders(
    quantized: onnx.ModelProto, constants: dict[str, Tensor], exact: onnx.ModelProto, unrounded: dict[str, Tensor]
) -> dict[str, Tensor]:
    """For each weight and bias, what rounding took from it. Those that were nearest the next step then cross first."""
    stored = {node.output[0]: node.input for node in quantized.graph.node if node.op_type == "DequantizeLinear"}
    originals, remainders = {layer.name: layer for layer in _layers(exact)}, {}
    for layer in _layers(quantized):
        for given in layer.input[1:]:
            name, *scaling = stored.get(given, [given])
            if name in constants:
                remainders[name] = torch.zeros(constants[name].shape)
                if constants[name].dtype == torch.int8:
                    weight, scale = unrounded[originals[layer.name].input[1]], constants[scaling[0]]
                    scale = scale.view(-1, *[1] * (weight.ndim - 1)) if len(weight) == scale.numel() else scale
                    remainders[name] = (weight / scale - constants[name]).clamp(-0.499, 0.499)
    return remainders


def _unit(values: Tensor) -> float:
    """A median, since the bias of a channel with no weights left is a billion of its tiny steps."""
    return 1 if values.dtype == torch.int8 else values[values != 0].float().abs().median().nan_to_num().item() / 30


def tune(quantized: onnx.ModelProto, exact: onnx.ModelProto, pixels: np.ndarray, largest_step: int) -> None:
    """Changes the weights and biases of `quantized`, and none of its scales."""
    student, teacher = TorchGraph(quantized), TorchGraph(exact)
    constants = student.constants
    changes = {
        name: start.requires_grad_()
        for name, start in _remainders(quantized, constants, exact, teacher.constants).items()
    }
    units = {name: _unit(constants[name]) for name in changes}
    random = np.random.default_rng(0)

    def changed(name: str) -> Tensor:
        start = constants[name]
        # What was pruned to zero stays so.
        value = start + units[name] * changes[name] * (start != 0)
        if start.dtype == torch.int8:
            value = value.clamp(-largest_step, largest_step)
        return value if start.is_floating_point() else value.detach().round() + (value - value.detach())

    steps = int(np.clip(PIXEL_BUDGET // (BATCH * pixels[0, ..., 0].size), LEAST_STEPS, MOST_STEPS))
    optimizer = torch.optim.Adam(changes.values(), RATE, fused=True)
    order = np.concatenate([random.permutation(len(pixels)) for _ in range(1 + steps * BATCH // len(pixels))])
    for step in track(range(steps), "fine-tuning INT8", steps):
        batch = torch.from_numpy(pixels[order[step * BATCH :][:BATCH]])
        with torch.no_grad():
            wanted = teacher.run(batch, _answers(teacher))
        got = student.run(batch, _answers(student), changed={name: changed(name) for name in changes})
        loss = sum(
            (one - other).square().mean() / other.var().clamp(min=1e-12) for one, other in zip(got, wanted, strict=True)
        )
        optimizer.param_groups[0]["lr"] = RATE * min((step + 1) / 10, 1 - step / steps)
        optimizer.zero_grad()
        torch.as_tensor(loss).backward()
        optimizer.step()
    for tensor in quantized.graph.initializer:
        if tensor.name in changes:
            value = changed(tensor.name).detach().to(constants[tensor.name].dtype)
            tensor.CopyFrom(numpy_helper.from_array(value.numpy(), tensor.name))
