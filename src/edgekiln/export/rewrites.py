"""Exact rewrites of the exported graph."""

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass


def _only_reader(node: ir.Node, op_type: str) -> ir.Node | None:
    readers = node.outputs[0].consumers()
    return readers[0] if len(readers) == 1 and readers[0].op_type == op_type else None


def _fold_input_scale(graph: ir.Graph) -> None:
    """Move the division by std into the first convolution. The mean has to stay: the padding follows it."""
    centre = next((node for node in graph if node.op_type == "Sub"), None)
    if not (centre and (scaling := _only_reader(centre, "Mul")) and (stem := _only_reader(scaling, "Conv"))):
        return
    scale, weight = scaling.inputs[1], stem.inputs[1]
    assert scale and weight
    if scale.const_value is None or weight.const_value is None:
        return
    if stem.attributes.get_int("group", 1) == 1 and scale.shape == (1, 3, 1, 1) and len(weight.uses()) == 1:
        weight.const_value = ir.tensor(weight.const_value.numpy() * scale.const_value.numpy())
        stem.replace_input_with(0, centre.outputs[0])


def row_steps(mean: np.ndarray, height: int, width: int) -> dict[str, tuple[str, np.ndarray]]:
    """By the name of its result, each operator that centres the rows, with its constant."""
    return {
        "rows": ("Reshape", np.array([0, height, width * 3], np.int64)),
        "centred_rows": ("Sub", np.tile(mean, width)),
        "centred_image": ("Reshape", np.array([0, height, width, 3], np.int64)),
    }


def _centre_by_rows(graph: ir.Graph) -> None:
    """Subtract the mean from whole rows of pixels, before the transpose.

    For channels-last kernels, both runtimes then drop the transpose. With three values broadcast after it, OpenVINO
    transposes there and back, and ONNX Runtime subtracts three numbers at a time.
    """
    cast = next(node for node in graph.inputs[0].consumers() if node.op_type == "Cast")
    if not ((transpose := _only_reader(cast, "Transpose")) and (centre := _only_reader(transpose, "Sub"))):
        return
    mean, shape = centre.inputs[1], graph.inputs[0].shape
    if not (shape and mean and mean.const_value is not None and mean.shape == (1, 3, 1, 1)):
        return
    height, width = shape[1:3]
    assert isinstance(height, int) and isinstance(width, int)

    image = cast.outputs[0]
    for name, (op_type, constant) in row_steps(mean.const_value.numpy().ravel(), height, width).items():
        operand = ir.val(f"{name}_operand", const_value=ir.tensor(constant))
        graph.register_initializer(operand)
        graph.insert_before(transpose, node := ir.node(op_type, [image, operand], name=f"node_{name}"))
        image = node.outputs[0]
        image.name = name
    transpose.replace_input_with(0, image)
    centre.outputs[0].replace_all_uses_with(transpose.outputs[0])


def _use_global_pooling(graph: ir.Graph) -> None:
    """PyTorch writes global pooling as ReduceMean, for which ONNX Runtime has no INT8 or blocked kernel."""
    for node in graph:
        if node.op_type != "ReduceMean" or len(node.inputs) < 2 or not node.attributes.get_int("keepdims", 1):
            continue
        features, axes = node.inputs
        if not (features and features.shape and len(features.shape) == 4 and axes and axes.const_value is not None):
            continue
        if sorted(axes.const_value.numpy() % 4) == [2, 3]:
            node.op_type = "GlobalAveragePool"
            node.attributes.clear()
            node.resize_inputs(1)


def rewrite(model: ir.Model) -> None:
    _fold_input_scale(model.graph)
    _centre_by_rows(model.graph)
    _use_global_pooling(model.graph)
    RemoveUnusedNodesPass()(model)
