"""Runs the ONNX graph of a convolutional network in PyTorch, with gradients through its rounding."""

from collections.abc import Callable, Mapping
from typing import Any

import onnx
import torch
from onnx import helper
from torch import Tensor
from torch.nn import functional


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **given: Any) -> Tensor:
    top, left, bottom, right = given.get("pads", [0] * 4)
    if (top, left) != (bottom, right):
        x, top, left = functional.pad(x, (left, right, top, bottom)), 0, 0
    strides, dilations, groups = (given.get(name, 1) for name in ("strides", "dilations", "group"))
    return functional.conv2d(x, weight, bias, strides, (top, left), dilations, groups)


def _gemm(a: Tensor, b: Tensor, c: Tensor | float = 0, **given: Any) -> Tensor:
    product = (a.T if given.get("transA") else a) @ (b.T if given.get("transB") else b)
    return given.get("alpha", 1) * product + given.get("beta", 1) * c


def _window(given: Mapping[str, Any]) -> dict[str, Any]:
    window = {"kernel_size": given["kernel_shape"], "stride": given.get("strides", 1)}
    return window | {"padding": given.get("pads", [0] * 4)[:2], "ceil_mode": bool(given.get("ceil_mode"))}


def _reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    return x.reshape([side or x.shape[axis] for axis, side in enumerate(shape.tolist())])


def _split(x: Tensor, sizes: Tensor | None = None, axis: int = 0, num_outputs: int = 2) -> Any:
    return x.chunk(num_outputs, axis) if sizes is None else x.split(sizes.tolist(), axis)


def _quantize(x: Tensor, scale: Tensor, zero: Tensor, **_: Any) -> Tensor:
    """Rounded, but still in its own units, which `_dequantize` then leaves alone."""
    steps = torch.iinfo(zero.dtype)
    return torch.fake_quantize_per_tensor_affine(x, scale.item(), int(zero), steps.min, steps.max)


def _dequantize(steps: Tensor, scale: Tensor, zero: Tensor | None = None, axis: int = 1) -> Tensor:
    shape = [-1 if place == axis % steps.ndim else 1 for place in range(steps.ndim)]
    return (steps - (0 if zero is None else zero.view(shape))) * scale.view(shape)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "AveragePool": lambda x, **given: functional.avg_pool2d(
        x, **_window(given), count_include_pad=bool(given.get("count_include_pad"))
    ),
    "Cast": lambda x, to, **_: x.float() if to == onnx.TensorProto.FLOAT else x.long(),
    "Clip": lambda x, low=None, high=None: x.clamp(low, high),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "DequantizeLinear": _dequantize,
    "Div": torch.div,
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Gather": lambda x, at, axis=0: x[(*[slice(None)] * (axis % x.ndim), at)],
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": functional.hardswish,
    "Identity": lambda x: x,
    "MaxPool": lambda x, **given: functional.max_pool2d(x, **_window(given)),
    "Mul": torch.mul,
    "QuantizeLinear": _quantize,
    "ReduceMean": lambda x, axes, keepdims=1, **_: x.mean(axes.tolist(), bool(keepdims)),
    "Relu": functional.relu,
    "Reshape": _reshape,
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end]),
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Split": _split,
    "Sub": torch.sub,
    "Transpose": lambda x, perm: x.permute(perm),
}


def run_graph(model: onnx.ModelProto, given: Mapping[str, Tensor], wanted: list[str]) -> list[Tensor]:
    """`given` holds the input and the constants."""
    values, rounded = dict(given), set()
    for node in model.graph.node:
        inputs = [values[name] if name else None for name in node.input]
        if node.op_type == "DequantizeLinear" and node.input[0] in rounded:
            outputs: Any = inputs[0]
        else:
            attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
            outputs = OPERATORS[node.op_type](*inputs, **attributes)
        if node.op_type == "QuantizeLinear":
            rounded.add(node.output[0])
        values.update(zip(node.output, outputs if isinstance(outputs, tuple) else [outputs], strict=True))
    return [values[name] for name in wanted]
