import copy
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import Tensor, nn

from edgekiln.errors import ExportError
from edgekiln.export import graph as export
from edgekiln.export.graph import export_graph
from edgekiln.runtime.backends import backend
from edgekiln.zoo.network import Network

SIZE = (12, 20)
PIXELS = np.random.default_rng(0).integers(0, 256, (5, *SIZE, 3), np.uint8)


def tiny(*tail: nn.Module) -> Network:
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return Network(module=nn.Sequential(*layers, nn.Dropout(), nn.Linear(8, 4), *tail), classifier="6")


def logits(network: Network) -> Tensor:
    with torch.no_grad():
        return network.module.eval()(network.normalise(torch.tensor(PIXELS).permute(0, 3, 1, 2).float()))


def scores(folder: Path, pixels: np.ndarray = PIXELS) -> np.ndarray:
    return backend("onnxruntime").open_runner(folder, {}, 1)(pixels)


@pytest.fixture(scope="module")
def exported(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("export") / "graph.onnx"
    export_graph(tiny(), SIZE, "softmax", {"labels": '["é", "b"]'}, PIXELS, path)
    return path


@pytest.mark.parametrize("batch", [1, 5])
def test_graph_turns_raw_pixels_into_pytorchs_scores(exported: Path, batch: int) -> None:
    np.testing.assert_allclose(scores(exported.parent, PIXELS[:batch]), logits(tiny()).softmax(1)[:batch], atol=1e-5)


def test_graph_is_one_portable_file_with_its_metadata(exported: Path) -> None:
    model = onnx.load(exported)
    assert list(exported.parent.iterdir()) == [exported]
    assert {entry.key: entry.value for entry in model.metadata_props} == {"labels": '["é", "b"]'}
    assert (model.ir_version, [(each.domain, each.version) for each in model.opset_import]) == (8, [("", 18)])
    assert b".py" not in exported.read_bytes()


def test_only_the_mean_is_left_in_front_of_the_first_convolution(exported: Path) -> None:
    operators = [node.op_type for node in onnx.load(exported).graph.node]
    assert operators[:8] == ["Cast", "Reshape", "Sub", "Reshape", "Transpose", "Conv", "Relu", "GlobalAveragePool"]


def test_same_weights_give_the_same_bytes_quietly_and_stay_untouched(
    exported: Path, tmp_path: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    network = tiny()
    before = copy.deepcopy(network.module.state_dict())
    export_graph(network, SIZE, "softmax", {"labels": '["é", "b"]'}, PIXELS[:1], tmp_path / "again.onnx")
    assert (tmp_path / "again.onnx").read_bytes() == exported.read_bytes()
    assert network.module.training
    torch.testing.assert_close(network.module.state_dict(), before, rtol=0, atol=0)
    assert capfd.readouterr() == ("", "")


def test_network_without_a_convolution_exports_with_sigmoid(tmp_path: Path) -> None:
    module = nn.Sequential(nn.Flatten(), nn.Linear(PIXELS[0].size, 3))
    network = Network(module=module, classifier="1", mean=(0, 0, 0), std=(1, 1, 1))
    export_graph(network, SIZE, "sigmoid", {}, PIXELS, tmp_path / "graph.onnx")
    np.testing.assert_allclose(scores(tmp_path), logits(network).sigmoid(), atol=1e-5)


def test_faulty_rewrite_is_caught_behind_a_saturated_softmax(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    network = tiny()
    network.module.get_parameter("6.bias").data[0] = 40
    assert logits(network).softmax(1)[:, 0].min() == 1

    def misread_the_mean(model) -> None:
        model.graph.initializers["planes.mean"].const_value = export.ir.tensor(np.zeros((1, 3, 1, 1), np.float32))

    monkeypatch.setattr(export, "rewrite", misread_the_mean)
    (path := tmp_path / "graph.onnx").write_bytes(b"earlier")
    with pytest.raises(ExportError, match="differs from PyTorch"):
        export_graph(network, SIZE, "softmax", {}, PIXELS, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


class BranchesOnValues(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values if values.sum() > 0 else -values


class BranchesOnBatch(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return 2 * values if values.shape[0] == 1 else values


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (BranchesOnValues(), "cannot export"),
        (BranchesOnBatch(), "at batch 1"),
        (nn.Threshold(1e9, float("inf")), "not finite"),
    ],
)
def test_network_that_no_graph_can_match_is_refused_in_one_line(
    layer: nn.Module, message: str, tmp_path: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    with pytest.raises(ExportError, match=message) as raised:
        export_graph(tiny(layer), SIZE, "softmax", {}, PIXELS, tmp_path / "graph.onnx")
    assert "\n" not in str(raised.value)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")
