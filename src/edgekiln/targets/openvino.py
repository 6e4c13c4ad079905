"""OpenVINO on the processor."""

from functools import partial
from pathlib import Path

import onnx

from edgekiln.errors import UnavailableError
from edgekiln.quiet import quiet
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.backends.openvino import ENGINE_FILE, has_bf16, obstacle
from edgekiln.targets import Ladder, Source, as_exported
from edgekiln.targets.int8 import COPIES, LAYERS, Scheme, int8_ladders

# OpenVINO fuses the activation into the layer, so nothing has to be rounded between the two.
_ARITHMETIC = (*LAYERS, "Add", "GlobalAveragePool")
SCHEME = Scheme(operators=(*_ARITHMETIC, *COPIES), float_outputs=_ARITHMETIC)


def _convert(float_precision: str, folder: Path) -> dict[str, str]:
    import openvino

    _, *image = onnx.load(folder / GRAPH_FILE).graph.input[0].type.tensor_type.shape.dim
    with quiet():
        # Static shapes let OpenVINO choose its kernels once. Unlike `read_model`, this also simplifies the graph,
        # which halves the time that an INT8 engine takes to load.
        model = openvino.convert_model(folder / GRAPH_FILE, input=[1, *(side.dim_value for side in image)])
    openvino.save_model(model, folder / ENGINE_FILE, compress_to_fp16=False)
    return {"inference_precision": float_precision}


def ladders(source: Source) -> list[Ladder]:
    if reason := obstacle():
        raise UnavailableError(reason)
    floats = {"fp32": "f32", "bf16": "bf16"} if has_bf16() else {"fp32": "f32"}
    return [
        *(as_exported(source, name, partial(_convert, hint)) for name, hint in floats.items()),
        *int8_ladders(source, SCHEME, partial(_convert, "f32")),
    ]
