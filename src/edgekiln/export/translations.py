"""Operators that PyTorch's exporter does not know, or writes as index arithmetic."""

from collections.abc import Sequence
from typing import Any

import onnx_ir as ir
import torch
from onnxscript import FLOAT, opset18
from torch.nn.functional import adaptive_avg_pool1d

from edgekiln.zoo.systems import suppression  # noqa: F401  It defines the operator.

op: Any = opset18


def _survivors(boxes: FLOAT, scores: FLOAT, overlap: float, floor: float, most: int) -> Any:
    limits = op.Constant(value_ints=[most]), op.Constant(value_floats=[overlap]), op.Constant(value_floats=[floor])
    places = op.NonMaxSuppression(boxes, scores, *limits)
    ones = op.Expand(op.Constant(value_float=1.0), op.Shape(places, end=1))
    return op.ScatterND(op.Mul(scores, op.Constant(value_float=0.0)), places, ones)


def _adaptive_average(maps: Any, output_size: Sequence[int]) -> Any:
    """AlexNet and VGG need it at any size but their own."""
    sides = list(zip(maps.shape[2:], output_size, strict=True))
    if all(have % wanted == 0 for have, wanted in sides):
        window = [have // wanted for have, wanted in sides]
        return op.Identity(maps) if window == [1, 1] else op.AveragePool(maps, kernel_shape=window, strides=window)
    rows, columns = (adaptive_avg_pool1d(torch.eye(have), wanted).numpy() for have, wanted in sides)
    narrowed = op.MatMul(maps, op.Constant(value=ir.tensor(columns)))
    return op.MatMul(op.Constant(value=ir.tensor(rows.T.copy())), narrowed)


TRANSLATIONS: dict[Any, Any] = {
    torch.ops.edgekiln.survivors.default: _survivors,
    torch.ops.aten._adaptive_avg_pool2d.default: _adaptive_average,
}
