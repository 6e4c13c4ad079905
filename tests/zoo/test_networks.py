"""Every recipe in models/, from one table."""

import json

import numpy as np
import pytest
import torch
from support import COLOURS, new_project, picture, read, run, run_stages

import edgekiln
from edgekiln import zoo
from edgekiln.export.graph import export_graph
from edgekiln.project.scaffold import template
from edgekiln.registry.pull import pull
from edgekiln.release.graph import open_graph
from edgekiln.runtime.backends import backend
from edgekiln.settings.design import Design
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import Recipe
from edgekiln.targets.in_torch import TorchGraph


def about(count):
    return pytest.approx(count, rel=0.01)


# Parameters and GMACs, as the papers, torchvision or timm publish them. None where they publish none.
PUBLISHED = {
    "shufflenet_v2_x0_5": (1_366_792, 0.040),
    "shufflenet_v2_x1_0": (2_278_604, 0.145),
    "shufflenet_v2_x1_5": (3_503_624, 0.296),
    "shufflenet_v2_x2_0": (7_393_996, 0.583),
    "shufflenet_v1_g1": (None, 0.143),
    "shufflenet_v1_g2": (None, 0.140),
    "shufflenet_v1_g3": (None, 0.137),
    "shufflenet_v1_g4": (None, 0.133),
    "shufflenet_v1_g8": (None, 0.137),
    "squeezenet1_0": (1_248_424, 0.819),
    "squeezenet1_0_bypass": (1_248_424, 0.819),
    "squeezenet1_1": (1_235_496, 0.349),
    "lenet5": (about(61_000), None),
    "lenet5_rbf": (about(60_000), None),
    "lenet5_transformer": (None, None),
    "capsnet": (about(6_800_000), None),
    "alexnet": (61_100_840, 0.714),
    "alexnet_two_towers": (None, None),
    "zfnet": (None, None),
    **{f"vgg{depth}{norm}": (None, None) for depth in (11, 13, 16, 19) for norm in ("", "_bn")},
    "vgg16": (138_357_544, 15.47),
    "googlenet": (6_624_904, 1.498),
    "inception_v3": (27_161_264, 5.713),
    "inception_resnet_v2": (pytest.approx(55_840_000, abs=5000), 13.18),
    "xception": (pytest.approx(22_860_000, abs=5000), 8.40),
    "resnet18": (11_689_512, 1.814),
    "resnet34": (21_797_672, 3.664),
    "resnet50": (25_557_032, 4.089),
    "resnet101": (44_549_160, 7.801),
    "resnet152": (60_192_808, 11.514),
    "resnext50_32x4d": (25_028_904, 4.230),
    **dict.fromkeys(["resnet18_plain", "resnet34_plain", "resnet18_highway", "mobile_ensemble"], (None, None)),
    **dict.fromkeys(["mobilenetv3_large_100", "mobilenetv3_small_100", "mobilenetv4_conv_small"], (None, None)),
    **dict.fromkeys(["efficientnet_b0", "dinov2_small"], (None, None)),
}
QUICK = ("lenet5_rbf", "lenet5_transformer", "capsnet")
EVERY = [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in PUBLISHED]


def recipe_of(name):
    return read_settings(template() / f"models/{name}.yaml", Recipe)


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    rows = json.loads(run("edgekiln", "models", "--json", cwd=tmp_path_factory.mktemp("elsewhere")).stdout)
    return {row.pop("name"): row for row in rows}


def test_every_architecture_has_a_recipe_that_is_listed(listed):
    assert listed.keys() == PUBLISHED.keys() >= {name for name in zoo.ARCHITECTURES if ":" not in name} - {"dcgan"}
    assert [listed[name]["input_size"] for name in ("lenet5", "vgg16", "xception")] == [
        [32, 32],
        [224, 224],
        [299, 299],
    ]


@pytest.mark.parametrize("name", [name for name, figures in PUBLISHED.items() if figures != (None, None)])
def test_size_is_the_published_one(listed, name):
    params, gmacs = PUBLISHED[name]
    assert params is None or listed[name]["params"] == params
    assert gmacs is None or listed[name]["macs"] / 1e9 == pytest.approx(gmacs, rel=0.03)


@pytest.mark.parametrize("name", EVERY)
def test_graph_agrees_with_pytorch_and_builds_in_tensorrt_rtx(name, tmp_path):
    recipe = recipe_of(name)
    torch.manual_seed(0)
    network = zoo.build(recipe.architecture, 10, size=recipe.input_size, design=Design.of(dict(recipe)))
    size = recipe.input_size or (network.side, network.side)
    pixels = np.stack([picture(colour, 0, size) for colour in COLOURS.values()])
    # As in a trained network, so that the logits depend on the picture and on every branch.
    for norm in (layer for layer in network.module.modules() if isinstance(layer, torch.nn.BatchNorm2d)):
        norm.momentum = 1
        norm.weight.detach().fill_(0.5)
    with torch.no_grad():
        network.module.train()(network.normalise(torch.tensor(pixels).permute(0, 3, 1, 2).float()))

    assert export_graph(network, size, "softmax", {}, pixels, tmp_path / "graph.onnx") < 1e-3  # At batch 1 and 3.
    with torch.no_grad():
        (scores,) = TorchGraph.open(tmp_path / "graph.onnx").run(torch.tensor(pixels[:1]), ["scores"])
    np.testing.assert_allclose(scores, open_graph(tmp_path)(pixels[:1]), atol=1e-3)
    pytest.importorskip("tensorrt_rtx")
    assert len(backend("tensorrt-rtx").build_plan(tmp_path / "graph.onnx")) > 10_000


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_recipe_trains_quantizes_registers_and_predicts(name, discs, tmp_path, monkeypatch):
    recipe = recipe_of(name)
    side = 28 if name == "dinov2_small" else max(32, zoo.family_of(recipe.architecture).least_side)
    quick = {"train__input_size": side, "train__epochs": 1, "train__batch_size": 32, "release__max_accuracy_drop": 0.5}
    run_stages(project := new_project(tmp_path / "p", discs, [name], **quick))
    int8 = [
        one for one in read(project / f"build/models/{name}/engines/onnxruntime/trials.json") if "int8" in one["name"]
    ]
    assert any(trial["status"] in ("verified", "slower") for trial in int8), int8
    TorchGraph.open(project / f"build/models/{name}/export/graph.onnx")  # At this size too.
    monkeypatch.chdir(project)
    pull("p", tmp_path / "bundle")
    (result,) = edgekiln.load(tmp_path / "bundle").predict([picture(COLOURS["red"], 9999)])
    assert result.label in COLOURS and result.scores.sum() == pytest.approx(1, abs=0.01)
