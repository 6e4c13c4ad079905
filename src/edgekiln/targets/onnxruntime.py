"""ONNX Runtime on the processor: the graph is the engine."""

import shutil
from pathlib import Path

import numpy as np

from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.targets import Candidate, Ladder
from edgekiln.targets.int8 import quantize


def ladders(graph: Path, calibration: np.ndarray) -> list[Ladder]:
    def fp32(folder: Path) -> dict[str, str]:
        shutil.copyfile(graph, folder / GRAPH_FILE)
        return {"precision": "fp32"}

    def int8(folder: Path) -> dict[str, str]:
        quantize(graph, calibration, folder / GRAPH_FILE, symmetric=False)
        return {"precision": "int8"}

    return [[Candidate("fp32", "fp32", fp32)], [Candidate("int8", "int8", int8)]]
