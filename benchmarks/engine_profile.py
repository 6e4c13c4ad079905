"""Where an OpenVINO INT8 engine's time goes, and how near it is to the processor's limit.

    python benchmarks/engine_profile.py BUNDLE

The limit is the rate of one wide INT8 convolution that stays in the cache, timed in the same rounds.
"""

import argparse
from collections import Counter
from pathlib import Path

import edgekiln

# isort: split
import numpy as np
import onnx
import openvino
from openvino import opset13 as ops

from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.backends.openvino import ENGINE_FILE
from edgekiln.runtime.timing import processor, time_calls

SETTINGS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
SIDE, CHANNELS, RUNS = 28, 256, 500


def macs_of(graph: Path) -> int:
    model = onnx.shape_inference.infer_shapes(onnx.load(graph), data_prop=True).graph
    shapes = {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in model.value_info}
    shapes |= {tensor.name: list(tensor.dims) for tensor in model.initializer}
    layers = (node for node in model.node if node.op_type in ("Conv", "Gemm"))
    return int(sum(np.prod(shapes[node.input[1]]) * np.prod(shapes[node.output[0]][2:]) for node in layers))


def wide_convolution() -> openvino.InferRequest:
    pixels = ops.parameter([1, SIDE, SIDE, CHANNELS], np.uint8)
    weights = np.random.default_rng(0).integers(-63, 64, (CHANNELS, CHANNELS, 3, 3), np.int8)
    features = ops.multiply(ops.convert(ops.transpose(pixels, [0, 3, 1, 2]), np.float32), np.float32(0.1))
    kernel = ops.multiply(ops.convert(ops.constant(weights), np.float32), np.float32(0.1))
    low, high = np.float32(0), np.float32(25.5)
    wide = ops.convolution(ops.fake_quantize(features, low, high, low, high, 256), kernel, *[[1, 1]] * 4)
    model = openvino.Model([ops.transpose(wide, [0, 2, 3, 1])], [pixels])
    return openvino.compile_model(model, "CPU", SETTINGS).create_infer_request()


def shares(engine: Path) -> Counter[str]:
    request = openvino.compile_model(engine, "CPU", SETTINGS | {"PERF_COUNT": True}).create_infer_request()
    for _ in range(RUNS):
        request.infer()
    spent: Counter[str] = Counter()
    for node in request.profiling_info:
        spent[node.node_type] += node.real_time.total_seconds()
    return Counter({kind: seconds / spent.total() for kind, seconds in spent.items() if seconds})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", type=Path)
    bundle = parser.parse_args().bundle
    engine = edgekiln.load(bundle, threads=1)
    pixels = np.zeros((1, *engine.input_size, 3), np.uint8)
    ours, wide = time_calls([lambda: engine.run(pixels), wide_convolution().infer], 1, 2)
    rate, limit = macs_of(bundle / GRAPH_FILE) / ours.ms / 1e6, 9 * (SIDE * CHANNELS) ** 2 / wide.ms / 1e6
    print(f"{processor()}\n{ours.ms:.3g} ms: {rate:.0f} GMAC/s, {rate / limit:.0%} of a wide convolution's {limit:.0f}")
    print(*(f"{share:6.1%} {kind}" for kind, share in shares(bundle / ENGINE_FILE).most_common()), sep="\n")
