"""Evens out the channels of a feature map, so that one INT8 scale suits them all. The graph computes the same."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from edgekiln.targets.calibration import Activity

MOST_GAIN = 32
"""A channel that calibration found nearly silent may not stay so."""


def convolution_pairs(model: onnx.ModelProto) -> Iterator[tuple[NodeProto, NodeProto]]:
    """A convolution that feeds only another, directly or through a ReLU, which commutes with scaling."""
    readers = defaultdict(list)
    for node in model.graph.node:
        for name in node.input:
            readers[name].append(node)
    own = {tensor.name for tensor in model.graph.initializer if len(readers[tensor.name]) == 1}

    def only_reader(node: NodeProto) -> NodeProto | None:
        return readers[node.output[0]][0] if len(readers[node.output[0]]) == 1 else None

    for first in model.graph.node:
        if first.op_type == "Conv" and own.issuperset(first.input[1:]) and (second := only_reader(first)):
            second = only_reader(second) if second.op_type == "Relu" else second
            if second and second.op_type == "Conv" and second.input[1] in own:
                yield first, second


def equalise(model: onnx.ModelProto, seen: Mapping[str, Activity]) -> None:
    constants = {tensor.name: tensor for tensor in model.graph.initializer}

    def scale(name: str, by: np.ndarray) -> None:
        values = numpy_helper.to_array(constants[name])
        by = by.reshape(*by.shape, *[1] * (values.ndim - by.ndim))
        constants[name].CopyFrom(numpy_helper.from_array((values * by).astype(values.dtype), name))

    for first, second in convolution_pairs(model):
        peaks, (outputs, inputs, *_) = seen[second.input[0]].channel_peaks, constants[second.input[1]].dims
        if not peaks.any():
            continue
        gains = peaks.max() / peaks.clip(min=peaks.max() / MOST_GAIN)
        # Weights have a scale per output. Only in a depthwise layer does that absorb a gain for free.
        gains = gains if inputs == 1 else np.sqrt(gains)
        for name in first.input[1:]:
            scale(name, gains)
        by_group = gains.reshape(-1, inputs)
        scale(second.input[1], 1 / by_group.repeat(outputs // len(by_group), 0))
