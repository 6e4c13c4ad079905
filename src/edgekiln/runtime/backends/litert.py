"""Runs a LiteRT model on the processor, with XNNPACK."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from edgekiln.runtime.backends import Runner, missing_extra
from edgekiln.runtime.backends.muting import muted
from edgekiln.runtime.backends.static import one_at_a_time
from edgekiln.runtime.parallel import cores

ENGINE_FILE = "engine.tflite"


def obstacle() -> str | None:
    return None if find_spec("ai_edge_litert") else missing_extra("LiteRT", "litert")


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    # From a path it would map the file, and a `pull` over it could take the process down.
    interpreter = Interpreter(model_content=(folder / ENGINE_FILE).read_bytes(), num_threads=threads or cores())
    with muted():
        interpreter.allocate_tensors()
    (pixels,), (scores,) = interpreter.get_input_details(), interpreter.get_output_details()

    def infer(image: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(pixels["index"], image[None])
        interpreter.invoke()
        return interpreter.get_tensor(scores["index"])

    return one_at_a_time(infer, options)
