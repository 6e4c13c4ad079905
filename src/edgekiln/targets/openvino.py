"""OpenVINO on the processor."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.backends.openvino import ENGINE_FILE, has_bf16, import_openvino, obstacle
from edgekiln.targets import Candidate, Ladder
from edgekiln.targets.int8 import quantize


def _convert(folder: Path) -> None:
    openvino = import_openvino()
    model = openvino.Core().read_model(folder / GRAPH_FILE)
    model.reshape([1, *(side.get_length() for side in list(model.input().partial_shape)[1:])])
    openvino.save_model(model, folder / ENGINE_FILE, compress_to_fp16=False)


def ladders(graph: Path, calibration: np.ndarray) -> list[Ladder]:
    if reason := obstacle():
        raise UnavailableError(reason)

    def floating(precision: str, folder: Path) -> dict[str, str]:
        shutil.copyfile(graph, folder / GRAPH_FILE)
        _convert(folder)
        return {"inference_precision": precision}

    def int8(folder: Path) -> dict[str, str]:
        quantize(graph, calibration, folder / GRAPH_FILE, symmetric=False)
        _convert(folder)
        return {"inference_precision": "f32"}

    bf16 = [[Candidate("bf16", "bf16", partial(floating, "bf16"))]] if has_bf16() else []
    return [[Candidate("fp32", "fp32", partial(floating, "f32"))], *bf16, [Candidate("int8", "int8", int8)]]
