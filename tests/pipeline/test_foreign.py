"""ONNX classifiers that were trained elsewhere."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper, parser
from support import new_project, read, run_stages, write_classes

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
RECIPE = "architecture: onnx\nweights: theirs.onnx\nmean: 0.5\nstd: 0.25\n"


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
