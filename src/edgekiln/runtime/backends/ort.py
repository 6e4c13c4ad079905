"""Runs a model in ONNX Runtime's mobile format on the processor."""

from collections.abc import Mapping
from pathlib import Path

from edgekiln.runtime.backends import Runner
from edgekiln.runtime.backends.onnxruntime import obstacle, open_session

__all__ = ["obstacle", "open_runner"]

ENGINE_FILE = "engine.ort"


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    session = open_session(folder / ENGINE_FILE, threads)
    return lambda pixels: session.run(["scores"], {"pixels": pixels})[0]
