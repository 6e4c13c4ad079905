"""Runs a Core ML package, on macOS."""

import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from PIL import Image

from edgekiln.quiet import quiet
from edgekiln.runtime.backends import Runner, missing_extra
from edgekiln.runtime.backends.static import one_at_a_time

ENGINE_FILE = "engine.mlpackage"


def obstacle() -> str | None:
    if sys.platform != "darwin":
        return f"Core ML runs only on Apple's systems. Load {ENGINE_FILE} in an app, or the bundle on a Mac."
    return None if find_spec("coremltools") else missing_extra("coremltools", "coreml")


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    """Core ML chooses its own threads and processors."""
    with quiet():
        import coremltools

    model = coremltools.models.MLModel(str(folder / ENGINE_FILE))
    return one_at_a_time(lambda image: model.predict({"pixels": Image.fromarray(image)})["scores"], options)
