"""An exported graph at another input size, for timing."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from edgekiln.runtime.backends.onnxruntime import open_session


def write_resized(graph: bytes, size: tuple[int, int], path: Path) -> bool:
    """False if the graph holds its size anywhere else than in its input, and in the rows that are centred."""
    model, (height, width) = onnx.load_model_from_string(graph), size
    _, rows, columns, _ = model.graph.input[0].type.tensor_type.shape.dim
    rows.dim_value, columns.dim_value = size
    del model.graph.value_info[:]
    for tensor in model.graph.initializer:
        if tensor.name in ("rows_operand", "centred_rows_operand", "centred_image_operand"):
            value = {
                "rows_operand": np.array([0, height, width * 3], np.int64),
                "centred_rows_operand": np.tile(numpy_helper.to_array(tensor)[:3], width),
                "centred_image_operand": np.array([0, height, width, 3], np.int64),
            }[tensor.name]
            tensor.CopyFrom(numpy_helper.from_array(value, tensor.name))
    try:
        onnx.save(onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True), path)
        session = open_session(path)
        return len(session.run(None, {"pixels": np.zeros((1, *size, 3), np.uint8)})[0]) == 1
    except OSError:
        raise
    except Exception:  # Shape inference and ONNX Runtime share no exception class.
        return False
