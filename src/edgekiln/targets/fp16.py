"""The graph in half precision, for builders that take their precision from the graph."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
import onnx_ir as ir
from onnxruntime.transformers.float16 import convert_float_to_float16

from edgekiln.quiet import quiet
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.targets import Candidate, Ladder, Source, as_exported


def _activate_in_fp32(graph: ir.Graph) -> None:
    """Move the last cast before the last activation. In FP16, scores near 1 tie, and small ones round to zero.

    The converter can keep a node in FP32, but then still rounds its result to FP16 on the way out.
    """
    cast = graph.outputs[0].producer()
    if not (cast and cast.op_type == "Cast" and (half := cast.inputs[0]) and (activation := half.producer())):
        return
    if activation.op_type in ("Softmax", "Sigmoid") and len(half.uses()) == 1:
        widen = ir.node("Cast", activation.inputs, {"to": ir.DataType.FLOAT}, name="node_logits_to_fp32")
        widen.outputs[0].name = "logits_in_fp32"
        graph.insert_before(activation, widen)
        activation.replace_input_with(0, widen.outputs[0])
        scores, graph.outputs[0] = graph.outputs[0], half
        graph.remove(cast, safe=True)
        half.name, half.type, half.shape = scores.name, scores.type, scores.shape


def write_fp16(graph: Path, path: Path) -> None:
    with quiet():
        half = convert_float_to_float16(onnx.load(graph), keep_io_types=True)
    model = ir.from_proto(half)
    # The converter appends its casts out of order.
    model.graph.sort()
    _activate_in_fp32(model.graph)
    ir.save(model, path)


def float_ladders(source: Source, finish: Callable[[str, Path], dict[str, str]]) -> list[Ladder]:
    """FP32 and FP16. `finish` takes the precision, and builds the engine from the folder's graph."""

    def halved(folder: Path) -> dict[str, str]:
        write_fp16(source.graph, folder / GRAPH_FILE)
        return finish("fp16", folder)

    return [as_exported(source, "fp32", partial(finish, "fp32")), [Candidate("fp16", "fp16", halved)]]
