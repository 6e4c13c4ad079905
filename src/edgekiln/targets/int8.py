"""The INT8 ladder that all targets share, on ONNX Runtime's quantizer."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper
from onnxruntime.quantization import CalibrationMethod, QDQQuantizer, QuantType, TensorsData
from onnxruntime.quantization.quant_utils import get_qmin_qmax_for_qType

from edgekiln.quiet import quiet
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.targets import Candidate, Ladder, Source
from edgekiln.targets.calibration import Activity, observe
from edgekiln.targets.equalise import convolution_pairs, equalise

LAYERS = ("Conv", "Gemm")
COPIES = ("Split", "Concat", "MaxPool")
"""Operators that only move values, at no cost in INT8 if their inputs and outputs have one scale."""


@dataclass(frozen=True, kw_only=True)
class Rung:
    name: str
    float_share: float
    """The share of the layers, from the input on, that stays in float. The first ones are narrow and lose the most."""
    coverage: float
    """The share of the calibration images that each range holds without clipping."""
    equalised: bool = True
    tuned: bool = False


RUNGS = (
    Rung(name="int8", float_share=0, coverage=0.5, equalised=False),
    Rung(name="int8-equalised", float_share=0, coverage=0.9),
    Rung(name="int8-float-stem", float_share=0.05, coverage=0.5),
    Rung(name="int8-tuned", float_share=0.05, coverage=0.5, tuned=True),
    Rung(name="int8-float-half", float_share=0.5, coverage=0.9),
)
CAUTIOUS_RUNGS = RUNGS[2:]
"""For where no gate can catch a bad first rung."""


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """The form of QDQ graph that a runtime turns into integer kernels."""

    operators: tuple[str, ...]
    float_outputs: tuple[str, ...] = ()
    """Operators whose result is rounded only where another quantized operator reads it."""
    symmetric: bool = False
    """Signed activations and float biases. Otherwise, unsigned activations with a zero point."""
    seven_bit_weights: bool = True
    """Without VNNI, x86 adds pairs of u8 x s8 products in 16 bits, which full-range weights saturate."""

    @property
    def largest_weight(self) -> int:
        return int(get_qmin_qmax_for_qType(onnx.TensorProto.INT8, self.seven_bit_weights, symmetric=True)[1])


def _choose_nodes(model: onnx.ModelProto, scheme: Scheme, float_share: float) -> list[NodeProto]:
    """What to quantize. The classifier stays in float: it is small, and rounded logits tie."""
    nodes = list(model.graph.node)
    constants = {tensor.name for tensor in model.graph.initializer}
    feature_maps = {
        value.name
        for value in model.graph.value_info
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT and len(value.type.tensor_type.shape.dim) == 4
    } - constants

    def is_layer(node: NodeProto) -> bool:
        return node.op_type in LAYERS and constants.issuperset(node.input[1:])

    def is_between_layers(node: NodeProto) -> bool:
        inputs = node.input[:1] if node.op_type in ("Split", "Clip") else node.input
        return node.op_type not in LAYERS and feature_maps.issuperset(inputs)

    layers = [index for index, node in enumerate(nodes) if is_layer(node)]
    # Only what leads to a layer. So each of a detector's heads stays in float, and all that follows them.
    leading: set[str] = set()
    for node in reversed(nodes):
        if is_layer(node) or not leading.isdisjoint(node.output):
            leading.update(node.input)
    for start in layers[math.ceil(float_share * len(layers)) : -1]:
        body = (
            node for node in nodes[start : layers[-1]] if node.op_type in scheme.operators and node.output[0] in leading
        )
        chosen = [node for node in body if is_layer(node) or is_between_layers(node)]
        # No float node may read a rounded tensor, as it would after a cut inside a residual block. ONNX Runtime
        # quantizes a float layer between two rounded tensors as it loads, per tensor and to the full range.
        rounded = {name for node in chosen for name in node.input} & feature_maps
        if rounded.isdisjoint(name for node in nodes[:start] for name in node.input):
            return chosen
    return []


def _ranges(nodes: Sequence[NodeProto], seen: Mapping[str, Activity], coverage: float) -> TensorsData:
    groups = {name: {name} for name in seen}
    for node in nodes:
        if node.op_type in COPIES:
            group = set().union(*(groups[name] for name in (*node.input, *node.output) if name in seen))
            groups.update(dict.fromkeys(group, group))
    bounds = {name: activity.bounds(coverage) for name, activity in seen.items()}
    shared = {name: np.array([bounds[member] for member in group], np.float32) for name, group in groups.items()}
    ranges = {name: (ends.min(), ends.max()) for name, ends in shared.items()}
    # The quantizer drops these activations and leaves their work to the range, so sharing must not widen it.
    for node in nodes:
        output = node.output[0]
        if node.op_type == "Relu":
            ranges[output] = np.float32(0), ranges[output][1]
        elif node.op_type == "Clip":
            ranges[output] = np.float32(bounds[output][0]), np.float32(bounds[output][1])
    return TensorsData(CalibrationMethod.MinMax, ranges)


def _correct_biases(
    model: onnx.ModelProto, nodes: Sequence[NodeProto], seen: Mapping[str, Activity], scheme: Scheme
) -> None:
    """Take from each convolution's bias what the rounding of its weights adds to an average output."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in nodes:
        if node.op_type != "Conv":
            continue
        weight, *bias = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
        step = np.abs(weight).max(tuple(range(1, weight.ndim)), keepdims=True).clip(min=1e-30) / scheme.largest_weight
        means = seen[node.input[0]].channel_means.reshape(-1, weight.shape[1])
        error = np.round(weight / step) * step - weight
        shift = np.einsum("goik,gi->go", error.reshape(len(means), -1, weight.shape[1], weight[0, 0].size), means)
        # A new tensor: the old bias may be absent, or shared with another layer.
        corrected = numpy_helper.from_array(sum(bias) - shift.ravel().astype(np.float32), f"{node.name}_bias_corrected")
        model.graph.initializer.append(corrected)
        node.input[2:] = [corrected.name]


def _quantize(model: onnx.ModelProto, seen: Mapping[str, Activity], scheme: Scheme, rung: Rung) -> onnx.ModelProto:
    nodes = _choose_nodes(model, scheme, rung.float_share)
    _correct_biases(model, nodes, seen, scheme)
    with quiet():
        quantizer = QDQQuantizer(
            model,
            per_channel=True,
            reduce_range=scheme.seven_bit_weights,
            weight_qType=QuantType.QInt8,
            activation_qType=QuantType.QInt8 if scheme.symmetric else QuantType.QUInt8,
            tensors_range=_ranges(nodes, seen, rung.coverage),
            nodes_to_quantize=[node.name for node in nodes],
            nodes_to_exclude=[],
            op_types_to_quantize=list(scheme.operators),
            extra_options={
                "ActivationSymmetric": scheme.symmetric,
                "QuantizeBias": not scheme.symmetric,
                "OpTypesToExcludeOutputQuantization": list(scheme.float_outputs),
                "ForceQuantizeNoInputCheck": True,
            },
        )
        quantizer.quantize_model()
        quantizer.model.topological_sort()
    return quantizer.model.model


def int8_ladders(
    source: Source,
    scheme: Scheme,
    finish: Callable[[Path], dict[str, str]],
    rungs: Sequence[Rung] = RUNGS,
) -> list[Ladder]:
    """One ladder, or none for a graph with nothing to quantize. `finish` builds the engine from the folder's graph."""
    model = onnx.shape_inference.infer_shapes(onnx.load_model_from_string(source.graph.read_bytes()))

    @cache
    def observed(equalised: bool) -> tuple[onnx.ModelProto, dict[str, Activity]]:
        graph = copy.deepcopy(model)
        if equalised:
            equalise(graph, observed(False)[1])
        nodes = [node for rung in rungs for node in _choose_nodes(model, scheme, rung.float_share)]
        nodes += [second for _, second in convolution_pairs(model)]
        tensors = {name for node in nodes for name in (*node.input, *node.output) if name}
        return graph, observe(graph, tensors - {tensor.name for tensor in graph.graph.initializer}, source.calibration)

    def build(rung: Rung, folder: Path) -> dict[str, str]:
        exact, seen = observed(rung.equalised)
        quantized = _quantize(copy.deepcopy(exact), seen, scheme, rung)
        if rung.tuned and source.training:
            from edgekiln.targets.tuning import tune

            tune(quantized, exact, source.training(), scheme.largest_weight)
        (folder / GRAPH_FILE).write_bytes(quantized.SerializeToString(deterministic=True))
        return finish(folder)

    usable = [r for r in rungs if _choose_nodes(model, scheme, r.float_share) and (source.training or not r.tuned)]
    return [[Candidate(rung.name, "int8", partial(build, rung)) for rung in usable]] if usable else []
