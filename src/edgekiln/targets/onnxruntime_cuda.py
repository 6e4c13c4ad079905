"""ONNX Runtime on an NVIDIA GPU: the graph is the engine."""

from edgekiln.targets import Ladder, Source
from edgekiln.targets.fp16 import float_ladders


def ladders(source: Source) -> list[Ladder]:
    # No INT8: the CUDA provider has no integer convolution, so it would round and then compute in float.
    return float_ladders(source, lambda precision, folder: {"precision": precision})
