"""Runs an OpenVINO model on the processor."""

import threading
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from edgekiln.runtime.backends import Runner, missing_extra

ENGINE_FILE = "engine.xml"


def obstacle() -> str | None:
    return None if find_spec("openvino") else missing_extra("OpenVINO", "openvino")


def has_bf16() -> bool:
    import openvino

    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    import openvino

    precision = options["inference_precision"]
    settings: dict[str, object] = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32" if precision == "bf16" and not has_bf16() else precision,
        # Pinned, the engines of several processes would all take the first cores.
        "ENABLE_CPU_PINNING": False,
    }
    if threads:
        settings["INFERENCE_NUM_THREADS"] = threads
    core = openvino.Core()
    # A mapped file that is overwritten would take the process down.
    core.set_property({"ENABLE_MMAP": False})
    compiled = core.compile_model(folder / ENGINE_FILE, "CPU", settings)
    request = compiled.create_infer_request()
    image, scores = request.get_input_tensor().data[0], request.get_output_tensor().data[0]
    # The latency hint gives one stream, which runs one request at a time anyway.
    lock = threading.Lock()

    def run(pixels: np.ndarray) -> np.ndarray:
        if pixels.shape[1:] != image.shape or pixels.dtype != np.uint8:
            raise ValueError(f"expected a batch of uint8 {image.shape}, got {pixels.dtype} {pixels.shape}")
        results = np.empty((len(pixels), len(scores)), np.float32)
        with lock:
            # The model is static, at batch 1.
            for row in range(len(pixels)):
                image[...] = pixels[row]
                request.infer(share_outputs=True)
                results[row] = scores
        return results

    return run
