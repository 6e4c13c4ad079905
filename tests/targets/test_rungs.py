"""The rungs that change weights before and after rounding."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import numpy_helper, parser

from edgekiln.runtime.backends import backend
from edgekiln.targets import Source, target
from edgekiln.targets.calibration import observe
from edgekiln.targets.equalise import equalise
from edgekiln.targets.in_torch import TorchGraph

RUNGS = ("int8-float-stem", "int8-tuned")


def built_rung(source, name, folder):
    (folder := folder / name).mkdir()
    (rung,) = [rung for ladder in target("onnxruntime").ladders(source) for rung in ladder if rung.name == name]
    return backend("onnxruntime").open_runner(folder, rung.build(folder), 1)


def test_equalising_evens_the_channels_out_and_keeps_the_result():
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18]> g (float[n, 3, 8, 8] pixels) => (float[n, 4, 6, 6] scores) {
            a = Conv(pixels, widen, bias)
            b = Relu(a)
            c = Conv<group = 8>(b, depthwise)
            scores = Conv<group = 2>(c, narrow)
        }""")
    random = np.random.default_rng(0)
    shapes = {"widen": (8, 3, 1, 1), "bias": (8,), "depthwise": (8, 1, 3, 3), "narrow": (4, 4, 1, 1)}
    weights = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    weights["widen"][0] *= 8
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    pixels = random.normal(size=(16, 3, 8, 8)).astype(np.float32)

    def scores():
        return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"pixels": pixels})[0]

    before, seen = scores(), observe(model, ["b", "c"], pixels)
    equalise(model, seen)
    peaks = observe(model, ["b"], pixels)["b"].channel_peaks
    assert np.ptp(seen["b"].channel_peaks) > 5 and peaks == pytest.approx(peaks.max(), rel=1e-4)
    np.testing.assert_allclose(scores(), before, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["fp32", "int8"])
def test_pytorch_computes_what_the_runtime_does(workshop, built, name):
    folder, options = built("onnxruntime", name)
    (scores,) = TorchGraph.open(folder / "graph.onnx").run(torch.tensor(workshop.pixels), ["scores"])
    expected = backend("onnxruntime").open_runner(folder, options, 1)(workshop.pixels)
    np.testing.assert_allclose(scores, expected, atol=2e-3 if name == "int8" else 1e-6)


def test_fine_tuning_mends_what_poor_calibration_broke(workshop, tmp_path):
    source = Source(workshop.graph, workshop.pixels // 2 + 50, training=lambda: workshop.pixels)
    plain, tuned = (built_rung(source, name, tmp_path)(workshop.pixels) for name in RUNGS)
    assert workshop.error(tuned) < 0.75 * workshop.error(plain)


def test_channel_with_no_weights_left_does_not_upset_fine_tuning(workshop, tmp_path):
    """Its bias is then near the end of int32, as in MobileNetV3."""
    model = onnx.load(workshop.graph)
    widening = [node for node in model.graph.node if node.op_type == "Conv"][-1]
    (tensor,) = (tensor for tensor in model.graph.initializer if tensor.name == widening.input[1])
    weight = numpy_helper.to_array(tensor).copy()
    weight[0] *= 1e-12
    tensor.CopyFrom(numpy_helper.from_array(weight, tensor.name))
    onnx.save(model, tmp_path / "graph.onnx")
    source = Source(tmp_path / "graph.onnx", workshop.pixels, training=lambda: workshop.pixels)
    exact, plain, tuned = (built_rung(source, name, tmp_path)(workshop.pixels) for name in ("fp32", *RUNGS))
    assert np.abs(tuned - exact).mean() < np.abs(plain - exact).mean()
