"""What a recipe can change in a network."""

import copy

import numpy as np
import onnx
import pytest
import torch
from support import edit, new_project, read, run_stages, write_classes
from torch import nn

from edgekiln import zoo
from edgekiln.errors import SettingsError, TrainingError
from edgekiln.export.graph import export_graph
from edgekiln.project.load import load_project
from edgekiln.project.scaffold import create_project
from edgekiln.release.graph import open_graph
from edgekiln.settings.design import Design
from edgekiln.targets.unshuffling import write_unshuffled
from edgekiln.training.deepening import copy_shallow
from edgekiln.zoo.capsnet import route
from edgekiln.zoo.ensemble import apart
from edgekiln.zoo.network import Network
from edgekiln.zoo.shufflenet_v1 import Unit
from edgekiln.zoo.spatial_transformer import DAMPING, SpatialTransformer


def built(architecture, size=None, **design):
    return zoo.build(architecture, 3, size=size, design=Design(**design))


def kinds(network):
    return {type(layer) for layer in network.module.modules()}


def test_blocks_are_swapped_throughout():
    network = built("googlenet", activation="swish", pooling="average", dropout=0.3)
    assert {nn.SiLU, nn.AvgPool2d} <= kinds(network) and not {nn.ReLU, nn.MaxPool2d} & kinds(network)
    assert network.module.dropout.p == 0.3
    added = built("lenet5", dropout=0.3)
    assert nn.Dropout in kinds(added) and added.module.get_submodule(added.classifier).out_features == 3
    with pytest.raises(SettingsError, match="capsnet has no pooling layer"):
        built("capsnet", pooling="max")


def test_l2_pooling_is_the_root_mean_square():
    pool = built("lenet5", pooling="l2").module.c1[2]
    assert pool(torch.tensor([[[[1.0, -1], [7, 7]]]])).item() == pytest.approx(5)


def test_svm_head_costs_nothing_beyond_its_margin():
    losses = built("lenet5", head="svm").margin.loss(torch.tensor([[1.0, -1, -5], [0, 1, -1]]), torch.eye(3)[[0, 0]])
    assert losses.tolist() == [0, 1 + 4]


@pytest.mark.parametrize(("shuffle", "reached"), [(True, 48), (False, 16)])
def test_shuffle_lets_one_group_reach_the_others(shuffle, reached):
    unit, maps = Unit(48, 48, 3, shuffle).eval(), torch.rand(4, 48, 4, 4, requires_grad=True)
    unit.squeeze[2] = unit.activation = nn.Identity()
    unit(maps)[:, :16].sum().backward()
    assert maps.grad.abs().sum((0, 2, 3)).count_nonzero() == reached


def test_folded_shufflenet_v1_computes_the_same_without_shuffles(tmp_path):
    units = nn.Conv2d(3, 24, 3), Unit(24, 48, 3, True), Unit(48, 48, 3, True)
    module = nn.Sequential(*units, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 3))
    pixels = np.random.default_rng(0).integers(0, 256, (3, 20, 20, 3), np.uint8)
    export_graph(Network(module=module, classifier="5"), (20, 20), "softmax", {}, pixels, tmp_path / "graph.onnx")
    (folded := tmp_path / "folded").mkdir()
    assert write_unshuffled(tmp_path / "graph.onnx", folded / "graph.onnx")
    np.testing.assert_allclose(open_graph(folded)(pixels), open_graph(tmp_path)(pixels), atol=1e-6)
    assert [node.op_type for node in onnx.load(folded / "graph.onnx").graph.node].count(
        "Transpose"
    ) == 1  # The input's.
    assert not write_unshuffled(folded / "graph.onnx", folded / "again.onnx")


@pytest.mark.parametrize(("shortcut", "carries"), [("residual", True), ("highway", True), ("none", False)])
def test_only_a_shortcut_carries_the_input_past_a_dead_block(shortcut, carries):
    block = built("resnet18", shortcut=shortcut).module.layer1[0].eval()
    next(layer for layer in block.modules() if isinstance(layer, nn.Conv2d)).weight.detach().zero_()
    assert bool(block(torch.rand(1, 64, 4, 4)).any()) == carries


def test_complex_bypass_adds_the_convolutions_that_a_simple_one_lacks():
    plain, simple, complex_ = (built("squeezenet1_0", bypass=kind).module for kind in ("none", "simple", "complex"))
    counts = [sum(isinstance(layer, nn.Conv2d) for layer in one.modules()) for one in (plain, simple, complex_)]
    assert counts == [26, 26, 30] and sum(hasattr(layer, "bypass") for layer in simple.modules()) == 4


def test_routing_favours_the_label_whose_votes_agree():
    votes = nn.functional.normalize(torch.randn(1, 2, 8, 16, generator=torch.manual_seed(0)), dim=3) / 2
    votes[0, 0] = votes[0, 0, 0]
    unrouted = (votes.sum(2) / 2).norm(dim=2).square()
    routed, before = route(votes).norm(dim=3).flatten(), (unrouted / (1 + unrouted)).flatten()
    assert routed[0] > before[0] and routed[1] < before[1]


def test_transformer_starts_as_the_identity_and_shifts_when_told():
    transformer, images = SpatialTransformer(), torch.rand(1, 3, 20, 40)
    torch.testing.assert_close(transformer(images), images, atol=1e-4, rtol=0)
    transformer.locate.register_forward_hook(lambda *_: torch.eye(64)[:1])
    transformer.change.detach()[0, 2] = 0.5 / DAMPING
    torch.testing.assert_close(transformer(images)[..., :30], images[..., 10:], atol=1e-4, rtol=0)


def test_ensemble_is_the_mean_of_its_members_each_with_its_own_normalisation():
    ensemble, pixels = built("squeezenet1_1", ensemble=["timm:test_resnet", "lenet5"]), 255 * torch.rand(2, 3, 32, 32)
    with apart(ensemble) as members:
        assert len({member.mean for member in members}) == 2
        logits = [member.module.eval()(member.normalise(pixels)) for member in members]
    assert ensemble.side == 32
    torch.testing.assert_close(ensemble.module.eval()(ensemble.normalise(pixels)), sum(logits) / 3)


def test_deep_network_takes_a_shallow_ones_layers_at_the_same_resolution():
    def vgg(*depths):
        stages = [[*(nn.Conv2d(3, 3, 3, padding=1) for _ in range(depth)), nn.MaxPool2d(2)] for depth in depths]
        return nn.Sequential(*(layer for stage in stages for layer in stage))

    shallow, deep, example = vgg(1, 1), vgg(2, 2), torch.zeros(1, 3, 8, 8)
    before = copy.deepcopy(deep)
    copy_shallow(shallow, deep, example)
    expected = {0: shallow[0], 1: before[1], 3: shallow[2], 4: before[4]}
    assert all(torch.equal(deep[place].weight, layer.weight) for place, layer in expected.items())
    with pytest.raises(TrainingError, match="shallower one of the same family"):
        copy_shallow(deep, shallow, example)


OWN = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, labels, width=4):
        super().__init__(nn.Conv2d(3, width, 3, 2), nn.ReLU(), nn.Conv2d(width, labels, 1), nn.AdaptiveAvgPool2d(1))
        self.append(nn.Flatten())

def too_wide(labels):
    return Net(labels + 1)
"""


@pytest.mark.parametrize(
    ("architecture", "saved", "design"),
    [
        ("squeezenet1_0", {}, {"bypass": "simple"}),
        ("lenet5", {}, {"spatial_transformer": True}),
        ("lenet5", {"spatial_transformer": True}, {"spatial_transformer": True}),
        ("lenet5", {"ensemble": ["timm:test_resnet"]}, {"ensemble": ["timm:test_resnet"]}),
        ("mine.py:Net", {}, {}),
    ],
)
def test_weights_file_may_be_of_the_architecture_or_of_the_whole_design(tmp_path, architecture, saved, design):
    theirs = zoo.build(architecture, 3, design=Design(**saved), sources={"mine.py": OWN}).module
    torch.save(state := (theirs.body if "mine" in architecture else theirs).state_dict(), file := tmp_path / "w.pth")
    ours = zoo.build(architecture, 3, design=Design(**design), sources={"mine.py": OWN}, file=file)
    first = next(value for value in state.values() if value.ndim == 4)
    assert ours.origin and any(torch.equal(first, value) for value in ours.module.parameters())


@pytest.fixture
def folder(tmp_path):
    project = new_project(tmp_path / "p", write_classes(tmp_path / "source", 24), train__epochs=8)
    (project / "models/mine.py").write_text(OWN)
    return project


def test_users_own_module_goes_through_the_pipeline_and_its_code_into_no_bundle(folder, monkeypatch):
    (folder / "models/test_resnet.yaml").write_text("architecture: mine.py:Net\narguments: {width: 16}")
    run_stages(folder, "plan", "ingest", "prepare", "teach", "train")
    # Later stages may run on a machine that has no project.
    (folder / "models/mine.py").rename(folder / "away.py")
    run_stages(folder, "export", "evaluate", "optimize")
    (folder / "away.py").rename(folder / "models/mine.py")
    run_stages(folder, "register")
    assert read(folder / "build/models/test_resnet/evaluate/metrics.json")["test"]["value"] > 0.9
    assert read(folder / "build/models/test_resnet/train/training.json")["macs"] == 15 * 15 * 16 * (27 + 3) + 3 * 3
    (manifest,) = folder.glob("mlruns/**/manifest.json")
    assert "nn.Sequential" not in manifest.read_text() and any(folder.glob("mlruns/**/models/mine.py"))

    plan = read(folder / "build/plan/train/test_resnet.json")
    (folder / "models/mine.py").write_text(OWN.replace("ReLU", "Tanh"))
    run_stages(folder, "plan")
    assert read(folder / "build/plan/train/test_resnet.json") != plan


@pytest.mark.parametrize(
    ("name", "message"),
    [("Nett", "AttributeError.*Nett"), ("too_wide", r"returns torch.Size\(\[2, 4\]\), not \(batch, 3\)")],
)
def test_own_module_that_cannot_classify_is_named(name, message):
    with pytest.raises(SettingsError, match=f"mine.py:{name}.*{message}"):
        zoo.build(f"mine.py:{name}", 3, sources={"mine.py": OWN})


def test_recipe_that_its_architecture_cannot_follow_is_refused_before_any_work(folder):
    edit(folder / "params.yaml", train__weights=None)
    for recipe, message in {
        "architecture: lenet5": "no pretrained weights",
        "architecture: alexnet": "takes 63 to 2048 px",
        "architecture: vgg16\nshuffle: false": "vgg16 has no `shuffle`",
        "architecture: vgg16\nshallow: vgg11": "Set weights to scratch",
        "architecture: vgg16\nensemble: [vgg17]": 'unknown architecture "vgg17"',
        "architecture: vgg16\nadversarial: 2\nlayers: head": "all layers",
        "architecture: absent.py:Net\nweights: scratch": "no file .*absent.py",
    }.items():
        (folder / "models/test_resnet.yaml").write_text(recipe)
        with pytest.raises(SettingsError, match=f"test_resnet.yaml.*{message}"):
            load_project(folder)


@pytest.mark.parametrize(("model", "size"), [("capsnet", (28, 28)), ("alexnet", None), ("resnet18", (48, 48))])
def test_sample_project_gives_each_network_a_size_that_it_takes(tmp_path, model, size):
    create_project(tmp_path / "p", None, None, [model], None, None)
    assert load_project(tmp_path / "p").recipes[model].input_size == size
