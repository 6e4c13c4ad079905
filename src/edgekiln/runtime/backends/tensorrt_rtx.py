"""TensorRT-RTX engines are built and stored, but not run."""

from collections.abc import Mapping
from pathlib import Path

from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import Runner

ENGINE_FILE = "engine.plan"


def obstacle() -> str:
    return f"this release has no runner for TensorRT-RTX. Load {ENGINE_FILE} with NVIDIA's own runtime on an RTX GPU."


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    raise UnavailableError(obstacle())
