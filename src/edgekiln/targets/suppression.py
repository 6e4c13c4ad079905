"""A detector's graph for targets that cannot suppress boxes: it ends at the candidates, and the host does the rest."""

from dataclasses import replace
from pathlib import Path

import onnx
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from edgekiln.errors import UnavailableError
from edgekiln.runtime.parts import CANDIDATES, PARTS, SUPPRESSION, searches
from edgekiln.targets import PHONE_TARGETS, Source

SUPPRESSING = ("onnxruntime", "openvino", "ort")
"""NVIDIA's runtimes have the operator too, but a CUDA graph cannot hold a shape that depends on the data."""


def fit_for(target: str, source: Source, scratch: Path) -> Source:
    parts = source.graph.parent / PARTS
    if target in PHONE_TARGETS and searches(parts.parent):
        raise UnavailableError("an app has no selective search. Use `system: fcos`.")
    if target in SUPPRESSING or not (parts / f"{SUPPRESSION}.onnx").exists():
        return source
    model = ir.from_proto(onnx.load_model_from_string(source.graph.read_bytes()))
    candidates = next(value for node in model.graph for value in node.outputs if value.name == CANDIDATES)
    model.graph.outputs[0] = candidates
    RemoveUnusedNodesPass()(model)
    candidates.name = "scores"
    if any(node.op_type == "RoiAlign" for node in model.graph):
        raise UnavailableError(f"{target} does not run two-stage detectors here. Use `system: fcos`.")
    (file := scratch / "candidates.onnx").write_bytes(ir.to_proto(model).SerializeToString(deterministic=True))
    return replace(source, graph=file)
