"""ShuffleNet v1's graph without its shuffles.

A shuffle mixes the groups, so it fits only into a convolution that has none. The folded graph therefore multiplies
more, by zeros, and moves less. Which is faster depends on the runtime and the processor, so both are timed.
"""

from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass


def _source(node: ir.Node | None, *op_types: str) -> ir.Node | None:
    """The node that feeds this one and no other, if it is of such a type."""
    value = node.inputs[0] if node else None
    if value is None or any(reader is not node and reader.op_type != "Shape" for reader in value.consumers()):
        return None
    producer = value.producer()
    return producer if producer and producer.op_type in op_types else None


def _constant(value: ir.Value | None) -> np.ndarray | None:
    return value.const_value.numpy() if value and value.const_value is not None else None


def _make_dense(graph: ir.Graph, convolution: ir.Node, order: np.ndarray | None = None) -> None:
    """One group, whose outputs come in `order`."""
    weight, *bias = (np.asarray(_constant(value)) for value in convolution.inputs[1:])
    groups = convolution.attributes.get_int("group", 1)
    blocks = weight.reshape(groups, -1, *weight.shape[1:])
    dense = np.einsum("goihw,gk->gokihw", blocks, np.eye(groups, dtype=weight.dtype))
    for place, values in enumerate([dense.reshape(len(weight), -1, *weight.shape[2:]), *bias], 1):
        tensor = ir.tensor(np.ascontiguousarray(values if order is None else values[order]))
        graph.register_initializer(value := ir.val(f"{convolution.name}_dense_{place}", const_value=tensor))
        convolution.replace_input_with(place, value)
    convolution.attributes["group"] = ir.AttrInt64("group", 1)


def _is_pointwise(node: ir.Node | None) -> bool:
    if node is None or node.op_type != "Conv" or any(_constant(value) is None for value in node.inputs[1:]):
        return False
    return np.asarray(_constant(node.inputs[1])).shape[2:] == (1, 1)


def _fold(graph: ir.Graph, merge: ir.Node) -> bool:
    transpose = _source(merge, "Transpose")
    part = _source(transpose, "Reshape")
    if not (transpose and part) or list(transpose.attributes.get_ints("perm", [])) != [0, 2, 1, 3, 4]:
        return False
    activation = _source(part, "Relu", "Sigmoid", "Tanh", "HardSwish")
    convolution, maps, shape = _source(activation or part, "Conv"), part.inputs[0], part.outputs[0].shape
    if not (convolution and _is_pointwise(convolution) and maps and shape and maps.shape):
        return False
    groups, width = shape[1], shape[2]
    if not (isinstance(groups, int) and isinstance(width, int)) or maps.shape[1:] != (groups * width, *shape[3:]):
        return False
    if not (merged := merge.outputs[0].shape) or merged[1:] != maps.shape[1:]:
        return False
    _make_dense(graph, convolution, np.arange(groups * width).reshape(groups, width).T.ravel())
    merge.outputs[0].replace_all_uses_with(maps)
    return True


def write_unshuffled(graph: Path, out: Path) -> bool:
    """False for a graph with no shuffle after a convolution."""
    model = ir.from_proto(onnx.load_model_from_string(graph.read_bytes()))
    if not sum(_fold(model.graph, node) for node in list(model.graph) if node.op_type == "Reshape"):
        return False
    for node in model.graph:
        if _is_pointwise(node) and node.attributes.get_int("group", 1) > 1:
            _make_dense(model.graph, node)
    RemoveUnusedNodesPass()(model)
    out.write_bytes(ir.to_proto(model).SerializeToString(deterministic=True))
    return True
