"""The graph in half precision, for builders that take their precision from the graph."""

from pathlib import Path

import onnx
import onnx_ir as ir
from onnxruntime.transformers.float16 import convert_float_to_float16

from edgekiln.quiet import quiet


def write_fp16(graph: Path, path: Path) -> None:
    with quiet():
        half = convert_float_to_float16(onnx.load(graph), keep_io_types=True)
    model = ir.from_proto(half)
    # The converter appends its casts out of order.
    model.graph.sort()
    ir.save(model, path)
