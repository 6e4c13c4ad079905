"""Each method on a network whose answer is known: one filter finds red, one blue, and one an upright edge."""

import numpy as np
import pytest
import torch
from PIL import Image
from support import COLOURS, error_line, picture, python, run
from torch import nn

from edgekiln.explain.inside import Inside
from edgekiln.explain.occlusion import occlusion_map
from edgekiln.export.graph import export_graph
from edgekiln.release.graph import open_graph
from edgekiln.targets.in_torch import TorchGraph
from edgekiln.zoo.ensemble import ensemble_of
from edgekiln.zoo.network import Network

RED, BLUE, EDGE = range(3)
SQUARES = {RED: (slice(4, 12), slice(20, 28)), BLUE: (slice(20, 28), slice(4, 12))}


def scene(*squares):
    pixels = np.zeros((32, 32, 3), np.uint8)
    for square in squares:
        pixels[(*SQUARES[square], 0 if square == RED else 2)] = 255
    return pixels


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    first, second, last = (
        nn.Conv2d(3, 3, 3, padding=1, bias=False),
        nn.Conv2d(3, 3, 1, bias=False),
        nn.Linear(3, 3, False),
    )
    with torch.no_grad():
        first.weight.zero_()
        first.weight[RED, 0], first.weight[BLUE, 2], first.weight[EDGE, 1] = 1, 1, torch.tensor([-1, 0, 1])
        # The second layer's red unit is put off by blue.
        second.weight.copy_(torch.tensor([[1, -1, 0], [0, 1, 0], [0, 0, 1]])[..., None, None])
        last.weight.copy_(5 * torch.eye(3))
    module = nn.Sequential(
        first, nn.ReLU(), nn.MaxPool2d(2), second, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), last
    )
    network, folder = (
        Network(module=module, classifier="7", mean=(0,) * 3, std=(1,) * 3),
        tmp_path_factory.mktemp("known"),
    )
    export_graph(network, (32, 32), "softmax", {}, scene(RED)[None], folder / "graph.onnx")
    return folder


@pytest.fixture
def inside(graph):
    return Inside(TorchGraph.open(graph / "graph.onnx"), scene())


def peak_is_in(heat, square):
    row, column = np.array(np.unravel_index(heat.argmax(), heat.shape)) * 32 // len(heat)
    return scene(square)[row, column].any()


@pytest.mark.parametrize("label", [RED, BLUE])
def test_maps_peak_on_the_square_of_the_label_that_is_asked_for(graph, inside, label):
    assert peak_is_in(occlusion_map(open_graph(graph), scene(RED, BLUE), label), label)
    cam = inside.grad_cam(scene(RED, BLUE), label)
    assert cam.shape == (16, 16) and peak_is_in(cam, label) and (cam > 0).sum() <= 36


def test_grad_cam_shows_what_each_member_of_an_ensemble_sees(tmp_path):
    def finder(channel):
        layers = nn.Conv2d(3, 1, 2, 2, bias=False), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1, 2)
        layers[0].weight.detach().copy_(torch.eye(3)[channel, :, None, None])
        layers[-1].weight.detach().copy_(torch.tensor([[1], [0]]))
        return Network(module=nn.Sequential(*layers), classifier="4", mean=(0,) * 3, std=(1,) * 3)

    export_graph(ensemble_of([finder(0), finder(2)]), (32, 32), "softmax", {}, scene(RED)[None], tmp_path / "g.onnx")
    cam = Inside(TorchGraph.open(tmp_path / "g.onnx"), scene()).grad_cam(scene(RED, BLUE), 0)
    assert np.array_equal(cam > 0, scene(RED, BLUE)[::2, ::2].any(2))


def test_filters_are_the_first_layers(inside):
    filters = inside.filters()
    np.testing.assert_allclose(255 * filters[EDGE, :, :, 1], [[-1, 0, 1]] * 3, atol=1e-5)
    assert filters.shape == (3, 3, 3, 3) and not filters[RED, :, :, 1:].any()


def test_deconvnet_finds_the_picture_and_the_patch_that_excite_a_unit(inside):
    pictures = [scene(BLUE), scene(RED) // 2, scene(RED)]
    pictures[2][..., 2] = 10
    found = inside.excitations(pictures, pictures.__getitem__, 2, [RED])[RED]
    assert [one.picture for one in found] == [2, 1, 0]
    top, left, bottom, right = found[0].box
    assert (bottom - top, right - left) == (3, 3) and scene(RED)[top:bottom, left:right, 0].all()
    # The gradient would be negative in blue. A deconvnet passes only what speaks for the unit.
    assert found[0].projection[..., 0].any() and not found[0].projection[..., 1:].any()


def test_command_draws_every_method_and_goes_on_past_a_damaged_picture(bundle, tmp_path):
    for label, colour in COLOURS.items():
        (tmp_path / "in" / label).mkdir(parents=True)
        picture(colour, 5000).save(tmp_path / "in" / label / "a.png")
    (tmp_path / "in/damaged.png").write_text("no picture")
    result = run("edgekiln", "explain", bundle, tmp_path / "in", "-o", tmp_path / "out", check=False)
    assert result.returncode == 1 and result.stderr.count("error: ") == 1, result.stderr
    kinds = [file.name.split(".")[-2] for file in (tmp_path / "out").iterdir() if Image.open(file).size[0] > 100]
    assert {kind: kinds.count(kind) for kind in kinds} == {"occlusion": 3, "gradcam": 3, "deconvnet": 8, "filters": 1}
    assert 'Did you mean "red"' in error_line("explain", bundle, tmp_path / "in", "--label", "Red")


def test_occlusion_needs_no_training_packages(bundle, tmp_path):
    picture(COLOURS["red"], 5000).save(tmp_path / "a.png")
    code = (
        "import sys; sys.modules.update(torch=None, onnx=None, scipy=None); from edgekiln.cli.main import main; main()"
    )
    assert "red" in python(code, "explain", bundle, "a.png", cwd=tmp_path).stdout
    assert [file.name for file in (tmp_path / "explained").iterdir()] == ["a.occlusion.png"]
