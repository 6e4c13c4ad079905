from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from edgekiln import zoo
from edgekiln.data.index import Sample
from edgekiln.settings.schema import Recipe
from edgekiln.tasks.classify import Classify
from edgekiln.training import passes
from edgekiln.training.augment import Augmentation, augmented, draw_frames
from edgekiln.training.frozen import split
from edgekiln.training.lessons import Lessons
from edgekiln.training.objective import Objective
from edgekiln.training.scaffolding import scaffolded
from edgekiln.training.taps import Reading, Seen, find_taps

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    "name",
    [
        "shufflenet_v2_x0_5",
        "squeezenet1_1",
        "timm:mobilenetv3_small_050",
        "timm:test_resnet",
        "timm:vit_tiny_patch16_224",
    ],
)
def test_halves_compute_what_the_whole_does_and_share_its_weights(name):
    module, images = zoo.build(name, 4, size=(160, 160)).module, torch.randn(2, 3, 160, 160)
    halves = split(module, images[:1], 1 / 3)
    torch.testing.assert_close(halves.tail(halves.front(images)), module(images))
    front, tail = ({*map(id, half.parameters())} for half in (halves.front, halves.tail))
    assert front and tail and front.isdisjoint(tail) and front | tail == {*map(id, module.parameters())}


def test_scaffolding_folds_away_without_changing_the_answers():
    network, images = zoo.build("squeezenet1_1", 4), torch.randn(4, 3, 48, 48)
    names = list(network.module.state_dict())
    with scaffolded(network):
        assert len(network.module.state_dict()) > len(names)
        network.module.train()(images)
        expected = network.module.eval()(images)
    assert list(network.module.state_dict()) == names
    torch.testing.assert_close(network.module(images), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "sides"),
    [
        ("shufflenet_v2_x0_5", [(4, 6), (8, 12)]),
        ("squeezenet1_1", [(7, 11), (15, 23)]),
        ("timm:mobilenetv3_small_050", [(4, 6), (8, 12)]),
        ("timm:test_vit", [(8, 12)]),
    ],
)
def test_taps_give_the_late_feature_maps(name, sides):
    network, images = zoo.build(name, 4, size=(128, 192)), torch.randn(2, 3, 128, 192)
    classifier = network.module.get_submodule(network.classifier)
    taps = find_taps(network.module, classifier, images[:1])
    Reading(network.module, seen := Seen(classifier, taps), lambda seen: seen.embedding)(images)
    assert [seen.maps[n].shape for n in range(len(taps))] == [
        (2, tap.channels, *side) for tap, side in zip(taps, sides, strict=True)
    ]


@pytest.mark.parametrize("degrees", [0, 15])
def test_teachers_map_is_seen_through_the_same_frame_as_the_image(degrees):
    """The map here is the picture itself, so the goal must look like the view."""
    torch.manual_seed(0)
    maps, how = 255 * torch.rand(8, 3, 3, 4), Augmentation(area=(0.3, 1), degrees=degrees)
    pixels, maps = (
        functional.interpolate(maps, size, mode="bilinear").movedim(1, -1) for size in ((96, 128), (12, 12))
    )
    lessons = Lessons(np.ones((8, 2), np.float16), maps.numpy(), np.empty((0, 1), np.float16), 1)
    task = Classify(SimpleNamespace(labels=["a"], balanced=False))
    objective = Objective(task, [Sample("", "", ("a",))] * 8, lessons, Recipe(architecture=""), CPU)
    frames = draw_frames(8, (48, 64), how, True, CPU)
    views = functional.adaptive_avg_pool2d(augmented(pixels.byte().contiguous(), frames, (48, 64), how), 12)
    assert (views - objective.goal(np.arange(8), frames).maps).abs().mean() < 3
    assert (views - maps.movedim(-1, 1)).abs().mean() > 20


def test_openvino_computes_what_the_frozen_front_does():
    images = torch.randn(5, 3, 64, 96)
    front = split(zoo.build("timm:test_resnet", 4).module, images[:1], 1 / 3).front
    run = passes.frozen(front, "fp32", images, images=10**6)
    assert isinstance(run, passes._Converted)
    torch.testing.assert_close(run(images), front(images), atol=1e-4, rtol=1e-3)


def test_network_that_openvino_would_get_wrong_stays_in_pytorch(capsys):
    class ThroughNumpy(nn.Module):
        def forward(self, batch):
            return torch.from_numpy(np.tanh(batch.detach().numpy())).mean((2, 3)) + batch.mean((2, 3))

    images = torch.rand(3, 3, 8, 8)
    torch.testing.assert_close(passes.frozen(ThroughNumpy(), "fp32", images, 10**9)(images), ThroughNumpy()(images))
    assert "PyTorch does" in capsys.readouterr().err
