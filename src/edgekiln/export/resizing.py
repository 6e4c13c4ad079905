"""An exported graph at another input size, for timing."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from edgekiln.export.rewrites import row_steps
from edgekiln.runtime.backends.onnxruntime import open_session


def write_resized(graph: bytes, size: tuple[int, int], path: Path) -> bool:
    """False if the graph holds its size anywhere else than in its input, and in the rows that are centred."""
    model = onnx.load_model_from_string(graph)
    if any(node.op_type == "GridSample" for node in model.graph.node):
        return False  # It would run, and sample the picture back to its old size.
    _, rows, columns, _ = model.graph.input[0].type.tensor_type.shape.dim
    rows.dim_value, columns.dim_value = size
    del model.graph.value_info[:]
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    if mean := constants.get("centred_rows_operand"):
        for name, (_, value) in row_steps(numpy_helper.to_array(mean)[:3], *size).items():
            constants[f"{name}_operand"].CopyFrom(numpy_helper.from_array(value, f"{name}_operand"))
    try:
        onnx.save(onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True), path)
        session = open_session(path)
        return len(session.run(None, {"pixels": np.zeros((1, *size, 3), np.uint8)})[0]) == 1
    except OSError:
        raise
    except Exception:  # Shape inference and ONNX Runtime share no exception class.
        return False
