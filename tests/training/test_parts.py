import pytest
import torch

from edgekiln import zoo
from edgekiln.training.frozen import split
from edgekiln.training.scaffolding import scaffolded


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
