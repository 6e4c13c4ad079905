"""What the calibration images do to each tensor of a graph."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime

# Small images are cheap, so more of them are read.
PIXEL_BUDGET = 64 * 224 * 224
MIN_IMAGES = 32


@dataclass(frozen=True)
class Activity:
    lows: np.ndarray
    highs: np.ndarray
    """Each image's extremes."""
    channel_means: np.ndarray
    channel_peaks: np.ndarray
    pooled: bool
    """One value per channel. A large one is then the signal itself, not a stray position."""

    def bounds(self, coverage: float) -> tuple[float, float]:
        """The range that holds this share of the images without clipping."""
        coverage = 1 if self.pooled else coverage
        return float(np.quantile(self.lows, 1 - coverage)), float(np.quantile(self.highs, coverage))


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
    # Drawn at random, since the images may come in an order of their classes.
    pixels = pixels[np.random.default_rng(0).permutation(len(pixels))[:wanted]]
    rows: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in names}
    pooled = {}
    for batch in np.array_split(pixels, min(len(pixels), MIN_IMAGES)):
        for name, values in zip(names, session.run(names, {"pixels": batch}), strict=True):
            values = values.reshape(*values.shape[:2], -1)
            pooled[name] = values.shape[2] == 1
            rows[name].append((values.min((1, 2)), values.max((1, 2)), values.mean(2), np.abs(values).max(2)))
    columns = {name: map(np.concatenate, zip(*rows[name], strict=True)) for name in names}
    return {
        name: Activity(lows, highs, means.mean(0), peaks.max(0), pooled[name])
        for name, (lows, highs, means, peaks) in columns.items()
    }
