"""What the calibration images do to each tensor of a graph."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime

# More images than hold this many pixels no longer move the averages.
PIXEL_BUDGET = 64 * 224 * 224
MIN_IMAGES = 32


@dataclass(frozen=True)
class Activity:
    low: float
    high: float
    """The average of each image's extreme, which a rare outlier cannot stretch."""
    channel_means: np.ndarray


def observe(model: onnx.ModelProto, tensors: Collection[str], pixels: np.ndarray) -> dict[str, Activity]:
    """ONNX Runtime's calibrators give ranges but not the channel means that bias correction needs."""
    names = sorted(tensors)
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(probed.SerializeToString(), options, providers=["CPUExecutionProvider"])

    wanted = max(MIN_IMAGES, PIXEL_BUDGET // pixels[0, ..., 0].size)
    # Spread evenly, in case the images come sorted by class.
    pixels = pixels[np.linspace(0, len(pixels) - 1, min(wanted, len(pixels)), dtype=int)]
    totals: dict[str, list] = {name: [0.0, 0.0, 0.0] for name in names}
    for batch in np.array_split(pixels, min(len(pixels), MIN_IMAGES)):
        for name, values in zip(names, session.run(names, {"pixels": batch}), strict=True):
            values = values.reshape(*values.shape[:2], -1)
            for index, per_image in enumerate((values.min((1, 2)), values.max((1, 2)), values.mean(2))):
                totals[name][index] += per_image.sum(0) / len(pixels)
    return {name: Activity(*averages) for name, averages in totals.items()}
