"""The build side of each target: from the FP32 graph to stored engines."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.tables import lookup

if TYPE_CHECKING:
    import numpy as np
    from torch import nn

TARGETS = {
    "onnxruntime": "edgekiln.targets.onnxruntime",
    "openvino": "edgekiln.targets.openvino",
    "litert": "edgekiln.targets.litert",
    "coreml": "edgekiln.targets.coreml",
    "ort": "edgekiln.targets.ort",
    "ncnn": "edgekiln.targets.ncnn",
    "executorch": "edgekiln.targets.executorch",
    "tensorrt-rtx": "edgekiln.targets.tensorrt_rtx",
    "tensorrt": "edgekiln.targets.tensorrt",
    "onnxruntime-cuda": "edgekiln.targets.onnxruntime_cuda",
}

PACKAGES = {
    "litert": ("ai-edge-litert", "ai-edge-quantizer"),
    "coreml": ("coremltools",),
    "ncnn": ("ncnn", "pnnx"),
    "executorch": ("executorch", "torchao"),
}
"""What builds a target's engines, where that is not the package of its name."""

NVIDIA_TARGETS = frozenset({"tensorrt", "tensorrt-rtx", "onnxruntime-cuda"})
PHONE_TARGETS = frozenset({"litert", "coreml", "ort", "ncnn", "executorch"})
"""Their engines run in apps that have neither Python nor Pillow."""


@dataclass(frozen=True)
class Source:
    """What engines are built from."""

    graph: Path
    calibration: np.ndarray
    """Training images, as the graph takes them."""
    scorer: Callable[[], nn.Module] | None = None
    """Builds the PyTorch module that the graph was traced from. None for a graph that was trained elsewhere."""
    training: Callable[[], np.ndarray] | None = None
    """Decodes more training images, for a rung that trains."""


@dataclass(frozen=True)
class Candidate:
    name: str
    """Unique within its target, and fit for a folder name: `fp32`, `int8-percentile`."""
    precision: str
    """`fp32`, `fp16`, `bf16` or `int8`."""
    build: Callable[[Path], dict[str, str]]
    """Writes `graph.onnx` and the engine's files into an empty folder; returns the backend's options."""


Ladder = list[Candidate]
"""Ways to one kind of engine, cheapest first. It is climbed until a rung passes the gate."""


def as_exported(source: Source, name: str, finish: Callable[[Path], dict[str, str]]) -> Ladder:
    """A float engine from the unchanged graph. `finish` builds it from the folder's copy."""

    def build(folder: Path) -> dict[str, str]:
        shutil.copyfile(source.graph, folder / GRAPH_FILE)
        return finish(folder)

    return [Candidate(name, name, build)]


class Target(Protocol):
    def ladders(self, source: Source) -> list[Ladder]:
        """What to try, FP32 first. Raises UnavailableError if the builder is not installed."""


def target(name: str) -> Target:
    return lookup(TARGETS, "target", name)
