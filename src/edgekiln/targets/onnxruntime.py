"""ONNX Runtime on the processor: the graph is the engine."""

from edgekiln.targets import Ladder, Source, as_exported
from edgekiln.targets.int8 import COPIES, LAYERS, Scheme, int8_ladders

# ONNX Runtime has an integer kernel only for an operator whose inputs and output are all quantized.
SCHEME = Scheme(operators=(*LAYERS, *COPIES, "Relu", "Clip", "Add", "Mul", "GlobalAveragePool"))


def ladders(source: Source) -> list[Ladder]:
    fp32 = as_exported(source, "fp32", lambda folder: {"precision": "fp32"})
    return [fp32, *int8_ladders(source, SCHEME, lambda folder: {"precision": "int8"})]
