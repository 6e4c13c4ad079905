"""Runs an ncnn model on the processor."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from edgekiln.runtime.backends import Runner, missing_extra
from edgekiln.runtime.backends.static import one_at_a_time
from edgekiln.runtime.parallel import cores

LAYERS_FILE = "engine.param"
WEIGHTS_FILE = "engine.bin"


def obstacle() -> str | None:
    return None if find_spec("ncnn") else missing_extra("ncnn", "ncnn")


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    # Spinning OpenMP workers starve each other on a busy machine. The setting is read as the library loads.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads or cores()
    net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
    # Left alone, ncnn computes in FP16 on every processor that can.
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = options["precision"] == "fp16"
    if net.load_param(str(folder / LAYERS_FILE)) or net.load_model(str(folder / WEIGHTS_FILE)):
        raise ValueError(f"{LAYERS_FILE} or {WEIGHTS_FILE} does not load")

    def infer(image: np.ndarray) -> np.ndarray:
        height, width, _ = image.shape
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat.from_pixels(image, ncnn.Mat.PixelType.PIXEL_RGB, width, height))
            failure, scores = extractor.extract("out0")
        if failure:
            raise RuntimeError(f"ncnn stopped with code {failure}")
        return np.array(scores)

    return one_at_a_time(infer, options)
