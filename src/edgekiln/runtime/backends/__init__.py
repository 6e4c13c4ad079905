"""The device side of each target: code that runs a stored engine."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

from edgekiln.tables import lookup

BACKENDS = {
    "onnxruntime": "edgekiln.runtime.backends.onnxruntime",
    "openvino": "edgekiln.runtime.backends.openvino",
    "litert": "edgekiln.runtime.backends.litert",
    "coreml": "edgekiln.runtime.backends.coreml",
    "ort": "edgekiln.runtime.backends.ort",
    "ncnn": "edgekiln.runtime.backends.ncnn",
    "executorch": "edgekiln.runtime.backends.executorch",
    "tensorrt-rtx": "edgekiln.runtime.backends.tensorrt_rtx",
    "tensorrt": "edgekiln.runtime.backends.tensorrt",
    "onnxruntime-cuda": "edgekiln.runtime.backends.onnxruntime_cuda",
}

GRAPH_FILE = "graph.onnx"
"""The precision-typed graph that an engine was built from."""

Runner = Callable[[np.ndarray], np.ndarray]
"""uint8 pixels (batch, height, width, 3) to float32 scores (batch, labels). Safe to call from many threads."""


class Backend(Protocol):
    """A backend module imports its library only inside `open_runner`."""

    def obstacle(self) -> str | None:
        """Why this machine cannot run the target's engines, with the cure; None if it can."""

    def open_runner(self, folder: Path, options: Mapping[str, str], threads: int | None) -> Runner: ...


def backend(target: str) -> Backend:
    return lookup(BACKENDS, "target", target)


def missing_extra(library: str, extra: str) -> str:
    return f"{library} is not installed. Run: pip install 'edgekiln[{extra}]' (in a checkout: '.[{extra}]')"
