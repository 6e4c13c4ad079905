import json
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from edgekiln.runtime.backends import backend
from edgekiln.targets import Source, int8, target

RUN_ENGINES = """
import json, sys
from pathlib import Path
import numpy as np
from edgekiln.runtime.backends import backend

name, pixels, options, *folders = sys.argv[1:]
runners = [backend(name).open_runner(Path(folder), json.loads(options), 1) for folder in folders]
print(json.dumps([run(np.load(pixels)).tolist() for run in runners]))
"""

x86_only = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 processor")


# Valgrind's processor has AVX2, but no AVX-512, VNNI or BF16. The cap is quicker, but only OpenVINO's kernels obey it.
EMULATED = ["valgrind", "--tool=none", "--quiet"]
CAPPED = ["env", "ONEDNN_MAX_CPU_ISA=AVX2"]


def run_under(prefix: list[str], name: str, pixels: np.ndarray, options: dict, *folders: Path) -> np.ndarray:
    if not shutil.which(prefix[0]):
        pytest.skip(f"needs {prefix[0]}")
    with tempfile.TemporaryDirectory() as scratch:
        np.save(file := Path(scratch, "pixels.npy"), pixels)
        command = [*prefix, sys.executable, "-c", RUN_ENGINES, name, file, json.dumps(options), *folders]
        return np.array(json.loads(subprocess.check_output(command)))


@x86_only
@pytest.mark.parametrize("name", ["onnxruntime", "openvino"])
def test_int8_is_right_without_vnni_where_eight_bit_weights_are_wrong(workshop, built, name, tmp_path, monkeypatch):
    folder, options = built(name, "int8")
    monkeypatch.setattr(target(name), "SCHEME", replace(target(name).SCHEME, seven_bit_weights=False))
    (unprotected := tmp_path / "unprotected").mkdir()
    workshop.candidates(name)["int8"].build(unprotected)

    ours, control = run_under(
        CAPPED if name == "openvino" else EMULATED, name, workshop.pixels, options, folder, unprotected
    )
    assert workshop.error(ours) < 0.1 < workshop.error(control)


@x86_only
def test_bf16_engine_loads_on_a_processor_without_bf16(workshop, built):
    folder, _ = built("openvino", "fp32")
    (scores,) = run_under(EMULATED, "openvino", workshop.pixels, {"inference_precision": "bf16"}, folder)
    assert workshop.error(scores) < 1e-3


def quantized_layers(folder: Path) -> list[bool]:
    nodes = onnx.load(folder / "graph.onnx").graph.node
    rounded = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    return [node.input[1] in rounded for node in nodes if node.op_type in int8.LAYERS]


def test_each_rung_leaves_more_layers_in_float_and_never_cuts_a_residual_block(built):
    layers = [quantized_layers(built("openvino", rung.name)[0]) for rung in int8.RUNGS if not rung.tuned]
    assert [rung.count(False) for rung in layers] == [1, 1, 2, 8]
    assert not any(rung[-1] for rung in layers), "the classifier stays in float"


def test_splits_and_concats_keep_one_scale(built):
    graph = onnx.load(built("openvino", "int8")[0] / "graph.onnx").graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    scales = {node.output[0]: node.input[1] for node in graph.node if node.op_type == "DequantizeLinear"}
    scales |= {node.input[0]: node.input[1] for node in graph.node if node.op_type == "QuantizeLinear"}
    (concat,) = (node for node in graph.node if node.op_type == "Concat")
    assert len({float(constants[scales[name]]) for name in (*concat.input, *concat.output)}) == 1


def write_chain(path: Path, *weights: np.ndarray) -> Path:
    """A graph of 1x1 convolutions on pictures of one pixel."""
    nodes = [
        helper.make_node("Cast", ["pixels"], ["floats"], "cast", to=onnx.TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["x0"], "transpose", perm=[0, 3, 1, 2]),
        *(helper.make_node("Conv", [f"x{at}", f"w{at}"], [f"x{at + 1}"], f"conv{at}") for at in range(len(weights))),
        helper.make_node("Flatten", [f"x{len(weights)}"], ["scores"], "flatten"),
    ]
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, ["batch", 1, 1, 3])],
        [helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, ["batch", 1])],
        [numpy_helper.from_array(np.float32(weight)[..., None, None], f"w{at}") for at, weight in enumerate(weights)],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), path)
    return path


def test_weights_that_round_to_zero_still_count_on_average(tmp_path):
    graph = write_chain(tmp_path / "chain.onnx", np.array([[1, 0.007, 0.007]]), np.array([[1]]))
    pixels = np.array([[[[10, 255, 255]]]], np.uint8)
    _, (rung, *_) = target("onnxruntime").ladders(Source(graph, pixels))
    run = backend("onnxruntime").open_runner(tmp_path, rung.build(tmp_path), 1)
    assert run(pixels).item() == pytest.approx(10 + 2 * 0.007 * 255, abs=0.1)


def test_graph_that_is_only_a_classifier_is_offered_no_int8(tmp_path):
    graph = write_chain(tmp_path / "chain.onnx", np.ones((1, 3)))
    ladders = target("onnxruntime").ladders(Source(graph, np.zeros((1, 1, 1, 3), np.uint8)))
    assert [rung.precision for ladder in ladders for rung in ladder] == ["fp32"]
