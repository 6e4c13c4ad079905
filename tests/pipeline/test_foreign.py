"""ONNX classifiers that were trained elsewhere."""

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper, parser
from support import COLOURS, new_project, read, run_stages, write_classes
from torch import nn

import edgekiln
from edgekiln.errors import ExportError, SettingsError
from edgekiln.registry.pull import pull

# Each says how far a picture's red, green and blue stand out, in that order.
GRAPHS = {
    "one image, channels first, logits": """
        <ir_version: 7, opset_import: ["" : 12]> g (float[1, 3, 24, 24] x) => (float[1, 3] y) {
            maps = Conv(x, kernel)
            pooled = GlobalAveragePool(maps)
            shape = Constant<value = int64[2] {1, -1}>()
            y = Reshape(pooled, shape)
        }""",
    "any batch, channels last, probabilities": """
        <ir_version: 8, opset_import: ["" : 17]> g (float[n, 24, 24, 3] pixels) => (float[n, 3] scores) {
            x = Transpose<perm = [0, 3, 1, 2]>(pixels)
            maps = Conv(x, kernel)
            pooled = GlobalAveragePool(maps)
            logits = Flatten(pooled)
            scores = Softmax(logits)
        }""",
}
RECIPE = "architecture: ONNX\nweights: theirs.onnx\nmean: 0.5\nstd: 0.25\n"


@pytest.fixture
def adopting(tmp_path, monkeypatch):
    def make(graph, recipe, change=lambda model: None):
        project = new_project(tmp_path / "p", write_classes(tmp_path / "source", 80))
        model, kernel = parser.parse_model(GRAPHS[graph]), 5 * np.eye(3, dtype=np.float32)[..., None, None]
        model.graph.initializer.append(numpy_helper.from_array(kernel, "kernel"))
        change(model)
        onnx.save(model, project / "theirs.onnx")
        (project / "models/test_resnet.yaml").write_text(recipe)
        monkeypatch.chdir(project)
        return project

    return make


@pytest.mark.parametrize("graph", GRAPHS)
def test_graph_becomes_a_registered_engine_with_its_outputs_in_our_order(adopting, tmp_path, graph):
    project = adopting(graph, RECIPE + "labels: [red, green, blue]")
    run_stages(project)
    assert read(project / "build/models/test_resnet/evaluate/metrics.json")["test"]["value"] == 1
    assert pull("p", tmp_path / "bundle")[1].lineage["weights_origin"].startswith("theirs.onnx")
    (result,) = edgekiln.load(tmp_path / "bundle").predict(tmp_path / "source/red/0.png")
    assert result.label == "red" and result.score > 0.9


def test_binary_graph_from_pytorch_is_read_with_its_second_file(tmp_path):
    source = write_classes(tmp_path / "source", 40, {label: COLOURS[label] for label in ("blue", "red")})
    project = new_project(tmp_path / "p", source)
    (project / "models/test_resnet.yaml").write_text(RECIPE)
    network = nn.Sequential(nn.Conv2d(3, 128, 1, bias=False), nn.AdaptiveAvgPool2d(1), nn.Conv2d(128, 1, 1, bias=False))
    network[0].weight.data[:], network[2].weight.data[:] = torch.tensor([1.0, 0, -1]).view(3, 1, 1), 1
    torch.onnx.export(
        nn.Sequential(network, nn.Flatten(), nn.Sigmoid()).eval(), (torch.zeros(1, 3, 24, 24),), project / "theirs.onnx"
    )
    run_stages(project, "plan", "ingest", "prepare", "teach", "train", "export", "evaluate")
    assert read(project / "build/models/test_resnet/evaluate/metrics.json")["test"]["value"] == 1

    before, weights = read(project / "build/plan/train/test_resnet.json"), project / "theirs.onnx.data"
    weights.write_bytes(bytes(weights.stat().st_size))
    run_stages(project, "plan")
    assert read(project / "build/plan/train/test_resnet.json") != before


def as_bytes(model):
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("raw", onnx.TensorProto.UINT8, [1, 3, 24, 24]))
    model.graph.node.insert(0, helper.make_node("Cast", ["raw"], ["x"], to=onnx.TensorProto.FLOAT))


@pytest.mark.parametrize(
    ("recipe", "change", "error", "message"),
    [
        ("", lambda model: None, SettingsError, "order of its outputs"),
        ("labels: [red, green]", lambda model: None, SettingsError, "has 3 outputs"),
        ("", as_bytes, ExportError, "float32 images"),
        ("", lambda model: model.Clear(), ExportError, "does not load"),
    ],
)
def test_graph_that_would_be_misread_is_refused(adopting, recipe, change, error, message):
    project = adopting(next(iter(GRAPHS)), RECIPE + recipe, change)
    with pytest.raises(error, match=message):
        run_stages(project, "plan", "ingest", "prepare", "teach", "train")
