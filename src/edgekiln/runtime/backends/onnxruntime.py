"""Runs an ONNX graph on the processor with ONNX Runtime."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from edgekiln.runtime.backends import GRAPH_FILE, Runner


def obstacle() -> str | None:
    if find_spec("onnxruntime") is None:
        return "ONNX Runtime is not installed. Run: pip install onnxruntime"
    return None


def session_options(threads: int | None) -> Any:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    settings.intra_op_num_threads = threads or 0
    # Idle workers would otherwise spin after each call, on the cores that decode the next image.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    return settings


def open_session(graph: Path | bytes, threads: int | None = None) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(graph, session_options(threads), providers=["CPUExecutionProvider"])


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    session = open_session(folder / GRAPH_FILE, threads)
    outputs = ["scores"]

    def run(pixels: np.ndarray) -> np.ndarray:
        return session.run(outputs, {"pixels": pixels})[0]

    return run
