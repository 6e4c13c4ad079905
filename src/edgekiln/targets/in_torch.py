"""Runs the ONNX graph of a convolutional network in PyTorch, with gradients through its rounding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from edgekiln.errors import UnavailableError, one_line

_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)


def _tensor(stored: onnx.TensorProto) -> Tensor:
    values = torch.from_numpy(numpy_helper.to_array(stored).copy())
    return values.float() if values.is_floating_point() else values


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
    if (pads := given.get("pads", [0] * 4))[:2] != pads[2:]:
        raise ValueError("its padding is uneven")
    window = {"kernel_size": given["kernel_shape"], "stride": given.get("strides", 1)}
    return window | {"padding": pads[:2], "ceil_mode": bool(given.get("ceil_mode"))}


def _reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    return x.reshape([side or x.shape[axis] for axis, side in enumerate(shape.tolist())])


def _split(x: Tensor, sizes: Tensor | None = None, axis: int = 0, num_outputs: int = 2) -> Any:
    return x.chunk(num_outputs, axis) if sizes is None else x.split(sizes.tolist(), axis)


def _reducer(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axes=None, keepdims=1, **_: reduce(
        x, [*range(x.ndim)] if axes is None else axes.tolist(), bool(keepdims)
    )


def _slice(x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None) -> Tensor:
    spans = [slice(None)] * x.ndim
    for place, axis in enumerate(range(len(starts)) if axes is None else axes.tolist()):
        spans[axis] = slice(int(starts[place]), int(ends[place]), 1 if steps is None else int(steps[place]))
    return x[tuple(spans)]


def _unsqueeze(x: Tensor, axes: Tensor) -> Tensor:
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes.tolist()):
        x = x.unsqueeze(axis)
    return x


def _pad(x: Tensor, pads: Tensor, value: Tensor | None = None, mode: bytes = b"constant") -> Tensor:
    if mode != b"constant":
        raise UnavailableError(f"edgekiln has no gradient for {mode.decode()} padding")
    return functional.pad(x, pads.view(2, -1).T.flip(0).flatten().tolist(), value=0 if value is None else float(value))


def _resize(x: Tensor, _: None, scales: Tensor | None = None, sizes: Tensor | None = None, **given: Any) -> Tensor:
    place = given.get("coordinate_transformation_mode", b"half_pixel")
    if sizes is None or given.get("mode") != b"linear" or not place.endswith(b"half_pixel"):
        raise UnavailableError("edgekiln has no gradient for this kind of Resize")
    return functional.interpolate(x, sizes.tolist()[-2:], mode="bilinear", antialias=bool(given.get("antialias")))


def _grid_sample(
    x: Tensor, grid: Tensor, mode: bytes = b"bilinear", padding_mode: bytes = b"zeros", align_corners: int = 0
) -> Tensor:
    return functional.grid_sample(x, grid, mode.decode(), padding_mode.decode(), bool(align_corners))


def _batch_norm(x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, **given: Any) -> Tensor:
    return functional.batch_norm(x, mean, variance, scale, bias, eps=given.get("epsilon", 1e-5))


def _layer_norm(x: Tensor, scale: Tensor, bias: Tensor | None = None, axis: int = -1, **given: Any) -> Tensor:
    return functional.layer_norm(x, x.shape[axis:], scale, bias, given.get("epsilon", 1e-5))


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
    "BatchNormalization": _batch_norm,
    "Cast": lambda x, to, **_: x.float() if to in _FLOATS else x.long(),
    "Clip": lambda x, low=None, high=None: x.clamp(low, high),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "DequantizeLinear": _dequantize,
    "Div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "Erf": torch.erf,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape.tolist())),
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Gather": lambda x, at, axis=0: x[(*[slice(None)] * (axis % x.ndim), at)],
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "GridSample": _grid_sample,
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": functional.hardswish,
    "Identity": lambda x: x,
    "LayerNormalization": _layer_norm,
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "MatMul": torch.matmul,
    "MaxPool": lambda x, **given: functional.max_pool2d(x, **_window(given)),
    "Mul": torch.mul,
    "Pad": _pad,
    "Pow": torch.pow,
    "QuantizeLinear": _quantize,
    "ReduceMean": _reducer(torch.mean),
    "ReduceSum": _reducer(torch.sum),
    "Relu": functional.relu,
    "Reshape": _reshape,
    "Resize": _resize,
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end]),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Split": _split,
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(axes.tolist()),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
}


@dataclass(frozen=True)
class TorchGraph:
    model: onnx.ModelProto

    def __post_init__(self) -> None:
        if unknown := {node.op_type for node in self.model.graph.node} - OPERATORS.keys():
            raise UnavailableError(f"edgekiln has no gradient for the operator {min(unknown)}")

    @classmethod
    def open(cls, path: Path) -> "TorchGraph":
        return cls(onnx.load_model_from_string(path.read_bytes()))

    @cached_property
    def constants(self) -> dict[str, Tensor]:
        return {tensor.name: _tensor(tensor) for tensor in self.model.graph.initializer}

    @cached_property
    def logits(self) -> str:
        """The name of what the last softmax or sigmoid is given."""
        return [node for node in self.model.graph.node if node.op_type in ("Softmax", "Sigmoid")][-1].input[0]

    def run(
        self,
        pixels: Tensor,
        wanted: list[str],
        operators: Mapping[str, Callable[..., Any]] = OPERATORS,
        changed: Mapping[str, Tensor] | None = None,
    ) -> list[Tensor]:
        """`changed` replaces constants."""
        values, rounded, missing = {**self.constants, **(changed or {}), "pixels": pixels}, set(), set(wanted)
        missing -= values.keys()
        for node in self.model.graph.node:
            if not missing:
                break
            inputs = [values[name] if name else None for name in node.input]
            if node.op_type == "DequantizeLinear" and node.input[0] in rounded:
                outputs: Any = inputs[0]
            else:
                attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
                try:
                    if attributes.get("auto_pad", b"").startswith(b"SAME"):
                        raise ValueError("its padding is not stated")
                    outputs = operators[node.op_type](*inputs, **attributes)
                except (ValueError, TypeError, IndexError, RuntimeError) as error:
                    raise UnavailableError(
                        f"edgekiln has no gradient for a {node.op_type}: {one_line(error)}"
                    ) from error
            if node.op_type == "QuantizeLinear":
                rounded.add(node.output[0])
            values.update(zip(node.output, outputs if isinstance(outputs, tuple) else [outputs], strict=True))
            missing.difference_update(node.output)
        return [values[name] for name in wanted]
