"""INT8 graphs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from edgekiln.targets.quiet import quiet


class _Images(CalibrationDataReader):
    def __init__(self, pixels: np.ndarray) -> None:
        self.feeds: Iterator[dict[str, np.ndarray]] = ({"pixels": image[None]} for image in pixels)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def quantize(graph: Path, calibration: np.ndarray, path: Path, symmetric: bool) -> None:
    operators = ["Conv", "Gemm", "Relu", "Clip", "MaxPool", "Concat", "Split", "Add", "GlobalAveragePool"]
    with quiet():
        quantize_static(
            onnx.load(graph),
            path,
            _Images(calibration[:64]),
            op_types_to_quantize=["Conv", "Gemm"] if symmetric else operators,
            per_channel=True,
            # 7-bit weights: without VNNI, u8 x s8 products saturate their 16-bit sums.
            reduce_range=not symmetric,
            activation_type=QuantType.QInt8 if symmetric else QuantType.QUInt8,
            calibration_providers=["CPUExecutionProvider"],
            extra_options={"ActivationSymmetric": symmetric, "QuantizeBias": not symmetric},
        )
