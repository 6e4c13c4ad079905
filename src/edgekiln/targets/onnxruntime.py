"""ONNX Runtime on the processor: the graph is the engine."""

import shutil
from pathlib import Path

from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.targets import Candidate, Ladder, Source
from edgekiln.targets.int8 import COPIES, LAYERS, Scheme, int8_ladders

# ONNX Runtime has an integer kernel only for an operator whose inputs and output are all quantized.
SCHEME = Scheme(operators=(*LAYERS, *COPIES, "Relu", "Clip", "Add", "Mul", "GlobalAveragePool"))


def ladders(source: Source) -> list[Ladder]:
    def fp32(folder: Path) -> dict[str, str]:
        shutil.copyfile(source.graph, folder / GRAPH_FILE)
        return {"precision": "fp32"}

    int8 = int8_ladders(source, SCHEME, lambda folder: {"precision": "int8"})
    return [[Candidate("fp32", "fp32", fp32)], *int8]
